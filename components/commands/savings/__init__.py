"""`gke-zero savings`: what the pools cost, a replay of their pods, and which settings would have been cheaper."""
