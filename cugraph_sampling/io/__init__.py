"""Reads graphs from files, and keeps them on disk.

`text/` turns a file's bytes into columns, and `edges/` turns those into a graph. `store/` saves a
whole graph, and `parts/` one that is split among ranks. The modules beside them are shared by all.
The package may import `graphs`, `engine` and `core`. Importing it loads neither Arrow nor pandas.
"""

from .edgelist import read_edgelist
from .errors import FileFormatError, MissingFileError, UnreadableFileError

__all__ = ["FileFormatError", "MissingFileError", "UnreadableFileError", "read_edgelist"]
