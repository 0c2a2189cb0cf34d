"""`Graph` and `Block`, their features and labels, and the functions that build and change graphs.

It may import `engine` and `core`. Only the table in `shorthands` names anything above it.
"""
