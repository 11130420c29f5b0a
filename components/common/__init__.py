"""Errors, wording helpers, and the reading and writing of files."""
