"""What the scheduler and GKE's autoscaler would do with a snapshot. Pure: no clock, no I/O."""
