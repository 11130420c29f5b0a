"""`gke-zero fits`: where manifests would run on a stack's pools, with no cluster."""
