"""Facts about GKE, as data and formulas."""
