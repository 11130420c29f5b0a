"""Settings and facts in; sizes, costs and resource inputs out. Nothing here calls a cluster."""
