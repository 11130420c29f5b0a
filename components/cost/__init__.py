"""What nodes and a cluster cost, and the quota that they need."""
