"""Reads graphs from files, and keeps them on disk.

`files` reads any file as `chunks` of columns, through `text/` or `parquet`, and `conventions/` says
what the columns mean. `edges/` turns the chunks into a graph, and `tables` into one Arrow table.
`store/` saves a whole graph, and `parts/` one that is split among ranks.

The package may import `planning`, `graphs`, `engine` and `core`. Importing it loads neither Arrow
nor pandas.
"""

from .errors import FileFormatError

__all__ = ["FileFormatError"]
