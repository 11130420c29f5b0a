"""What a change to pools does to the pods that run now. Nothing here calls a cluster."""
