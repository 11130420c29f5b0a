"""Kubernetes objects, and reading and patching a live cluster."""
