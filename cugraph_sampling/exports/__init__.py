"""Converts a graph's data to the objects of other libraries: `to_dgl` and `to_pyg`.

It may import `graphs`, `engine` and `core`. The way back, and the drop-ins, are in `interop`.
"""
