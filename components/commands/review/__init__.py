"""What a `pulumi preview --json` will disrupt, and cost. Pure."""
