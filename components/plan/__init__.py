"""Settings and facts in; refusals and the provider's inputs out. Nothing here calls a cluster."""
