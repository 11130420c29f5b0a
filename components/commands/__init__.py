"""The gke-zero command: a module or a package for each subcommand."""
