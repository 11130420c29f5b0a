"""A real Kubernetes control plane, with stand-ins for what GKE runs around it."""
