"""`gke-zero placement`: what a pod needs to reach a pool or a class."""
