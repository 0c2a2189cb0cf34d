"""What a graph or a block holds (`contents`), its features and labels, and the functions that
build and change it.

It may import `engine` and `core`. The `Graph` and `Block` that users see are in `api`.
"""
