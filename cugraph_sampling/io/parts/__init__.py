"""Splits a graph by node owner into a part for each rank. docs/reference/files.md has the format.

This folder may import the rest of `io`, `graphs` and `core`.
"""

from .writing import write_parts

__all__ = ["write_parts"]
