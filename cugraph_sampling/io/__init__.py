"""Graphs from files."""

from .edgelist import read_edgelist
from .errors import FileFormatError, MissingFileError, UnreadableFileError

__all__ = ["FileFormatError", "MissingFileError", "UnreadableFileError", "read_edgelist"]
