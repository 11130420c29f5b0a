# Copy to .github/workflows/. On a pull request it previews each stack and posts the review.
# Each morning it previews the default branch, and opens an issue if a pin has drifted.
# docs/review.md lists the variables and permissions that it needs.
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

      # In a project of your own, list gke-zero in requirements.txt and drop the final dot.
      - name: Install the program and the gke-zero command
        run: python -m venv .venv && .venv/bin/pip install --requirement requirements.txt .

      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.PREVIEW_SERVICE_ACCOUNT }}

      - uses: google-github-actions/setup-gcloud@v3
        with:
          install_components: gke-gcloud-auth-plugin

      - uses: pulumi/actions@v6

      - name: Preview and review
        id: review
        env:
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
        run: |
          failed=0 status=0
          pulumi preview --stack "$STACK" --json --show-sames --non-interactive > preview.json || failed=1
          .venv/bin/gke-zero review preview.json > review.md 2>&1 || status=$?
          if [ "$failed" = 1 ] && [ "$status" != 2 ]; then
            status=2
            echo "## The preview of $STACK failed. The job's log has the cause." > review.md
          fi
          cat review.md >> "$GITHUB_STEP_SUMMARY"
          echo "status=$status" >> "$GITHUB_OUTPUT"

      - name: Post the review, in place of the last one for this stack
        if: github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          MARKER: "<!-- gke-zero review: ${{ matrix.stack }} -->"
        run: |
          { echo "$MARKER"; cat review.md; } > comment.md
          earlier=$(gh api --paginate "repos/$GH_REPO/issues/$NUMBER/comments" --jq \
            '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id' | tail -n 1)
          if [ -n "$earlier" ]; then
            gh api --silent --method PATCH "repos/$GH_REPO/issues/comments/$earlier" --field body=@comment.md
          else
            gh pr comment "$NUMBER" --body-file comment.md
          fi

      # On the default branch all is deployed, so a system pod that would restart has lost its pin or never had one.
      - name: Report drifted pins
        if: github.event_name != 'pull_request' && steps.review.outputs.status == '1'
        env:
          GH_TOKEN: ${{ github.token }}
          TITLE: "Stack ${{ matrix.stack }} has drifted: run pulumi up"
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
          ACCEPTED: ${{ contains(github.event.pull_request.labels.*.name, 'disruption-accepted') }}
        run: '[ "$STATUS" = 0 ] || { [ "$STATUS" = 1 ] && [ "$ACCEPTED" = true ]; }'
