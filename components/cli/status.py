"""Exit statuses. 0 means that all is well."""

FINDINGS = 1
BAD_INPUT = 2
