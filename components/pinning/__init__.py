"""Pins and PDBs for system workloads: choosing them, room for them, patching, and draining a pool."""
