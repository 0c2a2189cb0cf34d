"""The functions that make a graph from arrays or from a data frame.

They may import the rest of `graphs`, except `ops`.
"""
