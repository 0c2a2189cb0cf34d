"""Builds graphs from a database's tables, and grows any graph.

This folder may import `io`, `planning`, `graphs`, `engine` and `core`.
"""
