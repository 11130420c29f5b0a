repos:
  - repo: local
    hooks:
      # An edit to base.yaml changes every stack, so all are checked whichever file changed.
      - id: gke-zero
        name: gke-zero check
        entry: .venv/bin/gke-zero check
        language: system
        files: '\.ya?ml$'
        pass_filenames: false
