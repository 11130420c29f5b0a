"""`gke-zero import`: the stack file that adopts a cluster's pools, or all of it."""
