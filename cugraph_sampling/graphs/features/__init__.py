"""The values that nodes and edges carry, which are gathered only when they are read.

These modules know rows and types, but no graph. They may import `engine` and `core`.
"""
