"""A node pool, whoever made it: its description, its fields at Google, the node that it makes, and its rules."""
