"""What users write, and its validation."""
