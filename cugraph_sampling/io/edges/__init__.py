"""Turns chunks of columns into a graph, in a few passes that each hold one chunk at a time.

Start at `passes`. This folder may import the rest of `io`, `graphs` and `core`.
"""
