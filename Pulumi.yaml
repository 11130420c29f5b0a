name: gke-zero
description: A GKE cluster whose workload pools reach zero nodes
runtime:
  name: python
  options:
    virtualenv: .venv
