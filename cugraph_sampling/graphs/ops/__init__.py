"""The functions that derive one graph from another, and answer questions about its edges.

They may import the rest of `graphs`.
"""
