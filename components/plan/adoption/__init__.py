"""Plans a pool or a cluster that the user already has."""
