"""A graph split by node owner into parts, one for each rank. docs/files.md has the format."""

from .reading import count_parts, read_part
from .record import Part
from .writing import write_parts

__all__ = ["Part", "count_parts", "read_part", "write_parts"]
