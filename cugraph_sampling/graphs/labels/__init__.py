"""The names that users know nodes by, and the data frames that are written in them.

These modules know no graph. They may import `engine` and `core`.
"""
