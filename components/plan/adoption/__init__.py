"""Plans a pool that the user already has."""
