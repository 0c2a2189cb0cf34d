"""Turns a user's options and a graph's features into what the engine runs.

It may import `graphs`, `engine` and `core`.
"""
