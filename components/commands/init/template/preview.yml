# On a pull request this previews each stack and posts the review.
# Each morning it previews the default branch, and opens an issue for a stack that has drifted.
# gke-zero's docs/pipeline.md sets up the environments and the identities that it needs.
name: Preview

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  schedule:
    - cron: "17 6 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: preview-${{ github.ref }}
  cancel-in-progress: true

jobs:
  preview:
    # A fork gets no identity token, and its program must not run with our access.
    if: github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        stack: [dev, prod]
    environment: ${{ matrix.stack }}-preview
    permissions:
      contents: read
      id-token: write
      issues: write
      pull-requests: write
    env:
      STACK: ${{ matrix.stack }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip

      - name: Install the program and the gke-zero command
        run: python -m venv .venv && .venv/bin/pip install --requirement requirements.txt

      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.SERVICE_ACCOUNT }}

      - uses: google-github-actions/setup-gcloud@v3
        with:
          install_components: gke-gcloud-auth-plugin

      - uses: pulumi/actions@v6

      - name: Preview and review
        id: review
        env:
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          DRIFT: ${{ github.event_name != 'pull_request' && '--drift' || '' }}
        run: |
          failed=0 status=0
          pulumi preview --stack "$STACK" --refresh --json --show-sames --non-interactive > preview.json || failed=1
          .venv/bin/gke-zero review preview.json ${DRIFT:+"$DRIFT"} > review.md 2>&1 || status=$?
          if [ "$failed" = 1 ] && [ "$status" != 2 ]; then
            status=2
            echo "## The preview of $STACK failed. The job's log has the cause." > review.md
          fi
          cat review.md >> "$GITHUB_STEP_SUMMARY"
          echo "status=$status" >> "$GITHUB_OUTPUT"
          echo "digest=$(.venv/bin/gke-zero review preview.json --digest 2> /dev/null)" >> "$GITHUB_OUTPUT"

      # The label accepts what the comment showed when the label was added. The comment's second line remembers that.
      - name: Post the review, in place of the last one for this stack
        id: post
        if: github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          MARKER: "<!-- gke-zero review: ${{ matrix.stack }} -->"
          DIGEST: ${{ steps.review.outputs.digest }}
          HAS_LABEL: ${{ contains(github.event.pull_request.labels.*.name, 'disruption-accepted') }}
          JUST_LABELED: ${{ github.event.action == 'labeled' && github.event.label.name == 'disruption-accepted' }}
        run: |
          earlier=$(gh api --paginate "repos/$GH_REPO/issues/$NUMBER/comments" --jq \
            '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id' | tail -n 1)
          shown=none accepted=none
          if [ -n "$earlier" ]; then
            read -r _ _ shown _ accepted _ <<< "$(gh api "repos/$GH_REPO/issues/comments/$earlier" --jq .body | sed -n 2p)"
          fi
          if [ "$JUST_LABELED" = true ]; then accepted=$shown; fi
          if [ "$HAS_LABEL" != true ]; then accepted=none; fi
          { echo "$MARKER"; echo "<!-- shown ${DIGEST:-none} accepted ${accepted:-none} -->"; cat review.md; } > comment.md
          if [ -n "$earlier" ]; then
            gh api --silent --method PATCH "repos/$GH_REPO/issues/comments/$earlier" --field body=@comment.md
          else
            gh pr comment "$NUMBER" --body-file comment.md
          fi
          echo "accepted=$accepted" >> "$GITHUB_OUTPUT"

      # On the default branch all is deployed, so whatever `up` would change has drifted.
      - name: Report drift
        if: github.event_name != 'pull_request' && steps.review.outputs.status == '1'
        env:
          GH_TOKEN: ${{ github.token }}
          TITLE: "Stack ${{ matrix.stack }} has drifted: run pulumi up --refresh"
        run: |
          earlier=$(gh issue list --search "in:title drifted" --json number,title --jq \
            'map(select(.title == env.TITLE))[0].number // empty')
          if [ -n "$earlier" ]; then
            gh issue edit "$earlier" --body-file review.md
          else
            gh issue create --title "$TITLE" --body-file review.md
          fi

      # Status 1 is a disruption, deleted data, weaker security, or a change to a cluster or pool that cannot be judged.
      - name: Fail on a failed preview, or on harm that nobody has accepted
        env:
          STATUS: ${{ steps.review.outputs.status }}
          DIGEST: ${{ steps.review.outputs.digest }}
          ACCEPTED: ${{ steps.post.outputs.accepted }}
        run: |
          if [ "$STATUS" = 0 ] || { [ "$STATUS" = 1 ] && [ -n "$DIGEST" ] && [ "$ACCEPTED" = "$DIGEST" ]; }; then exit 0; fi
          echo "Read the review. To accept a pull request's harm, add the label disruption-accepted, or add it anew."
          exit 1
