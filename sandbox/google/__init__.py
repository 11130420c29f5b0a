"""Stands in for the REST APIs that Google's provider calls."""
