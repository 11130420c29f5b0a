"""The gke-zero command and its rendering."""
