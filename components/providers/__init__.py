"""Every dynamic resource, with the live object that it manages.

State holds each provider by its import path, so one that moves needs a row in `stored_paths.py`.
"""
