# On a merge this deploys dev and reviews prod. The reviewers of the environment prod then approve what the summary shows.
name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

# An update that is cancelled leaves its stack locked.
concurrency:
  group: deploy
  cancel-in-progress: false

jobs:
  dev:
    runs-on: ubuntu-latest
    environment: dev
    permissions:
      contents: read
      id-token: write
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

      - name: Deploy dev
        env:
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
        run: pulumi up --stack dev --refresh --yes --non-interactive

  review-prod:
    needs: dev
    runs-on: ubuntu-latest
    environment: prod-preview
    outputs:
      digest: ${{ steps.review.outputs.digest }}
    permissions:
      contents: read
      id-token: write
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

      - name: Review prod
        id: review
        env:
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
        run: |
          pulumi preview --stack prod --refresh --json --show-sames --non-interactive > preview.json || failed=1
          .venv/bin/gke-zero review preview.json >> "$GITHUB_STEP_SUMMARY" || [ $? = 1 ]
          [ -z "$failed" ]
          echo "digest=$(.venv/bin/gke-zero review preview.json --digest)" >> "$GITHUB_OUTPUT"

  prod:
    needs: review-prod
    runs-on: ubuntu-latest
    environment: prod
    permissions:
      contents: read
      id-token: write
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

      - name: Deploy prod, unless its harm has changed since the review
        id: deploy
        env:
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          APPROVED: ${{ needs.review-prod.outputs.digest }}
        run: |
          pulumi preview --stack prod --refresh --json --show-sames --non-interactive > preview.json
          digest=$(.venv/bin/gke-zero review preview.json --digest)
          if [ "$digest" != "$APPROVED" ]; then
            echo "prod has changed since it was reviewed. Run all jobs again."
            exit 1
          fi
          pulumi up --stack prod --refresh --yes --skip-preview --non-interactive
