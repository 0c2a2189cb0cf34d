"""Splits a graph by node owner into a part for each rank. docs/reference/files.md has the format.

This folder may import the rest of `io`, `graphs` and `core`.
"""

from .reading import Part, count_parts, read_part
from .writing import write_parts

__all__ = ["Part", "count_parts", "read_part", "write_parts"]
