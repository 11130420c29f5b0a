"""`gke-zero init`: a project of one's own."""
