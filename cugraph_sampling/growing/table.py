"""`Table`: one table of a database, and the roles of its columns."""

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ..core.errors import InvalidTypeError, InvalidValueError
from ..core.schema import checked_type_name
from ..graphs.build.columns import is_frame
from ..io.options import FileOptions, as_paths

READING = "delimiter", "decimal", "date_format", "encoding"


class Table:
    """Rows that become the nodes of one type, for `from_tables`.

    `data` is a cuDF, pandas, Polars or Arrow frame, or the path of a text or Parquet file, or a
    list of paths. `key` names the column, or the columns, that tell the rows apart, and `time` the
    one that becomes the feature "time". `links` maps a column, or a tuple of them, to the table
    whose key it holds. The other arguments are `read_edgelist`'s, for text files.
    """

    __slots__ = "data", "date_format", "decimal", "delimiter", "encoding", "key", "links", "time"

    def __init__(
        self,
        data: Any,
        key: Hashable | Sequence[Hashable] | None = None,
        time: Hashable | None = None,
        links: Mapping[Any, Any] | None = None,
        *,
        delimiter: str | None = None,
        decimal: str | None = None,
        date_format: str | None = None,
        encoding: str | None = None,
    ) -> None:
        self.data, self.key, self.time, self.links = data, key, time, links
        self.delimiter, self.decimal, self.date_format, self.encoding = (
            delimiter,
            decimal,
            date_format,
            encoding,
        )
        roles_of(self)

    def __repr__(self) -> str:
        data = f"{len(self.data):,} rows" if is_frame(self.data) else repr(self.data)
        return f"Table({data}, key={self.key!r}, time={self.time!r}, links={self.links!r})"


def roles_of(table: Table) -> dict[str, Any]:
    """Return a table's attributes as they are now, checked, in the form that a store keeps."""
    data, links = table.data, {} if table.links is None else table.links
    if not is_frame(data):
        if not isinstance(data, str | os.PathLike | list):
            raise InvalidTypeError(
                f"A Table takes a cuDF, pandas, Polars or Arrow frame, or a file's path, not a "
                f"{type(data).__name__}. Collect a lazy frame first."
            )
        as_paths(data)
    if not isinstance(links, Mapping):
        raise InvalidTypeError(f"links takes a dict from column to table, not {links!r:.60}.")
    if isinstance(table.time, list | tuple):
        raise InvalidValueError(f"time takes one column, not {table.time!r}. Combine them first.")
    reading = {name: value for name in READING if (value := getattr(table, name)) is not None}
    FileOptions(**reading)
    return {
        "key": [] if table.key is None else _columns(table.key, "key"),
        "time": table.time,
        "links": [
            [_columns(columns, "A link"), checked_type_name(target)]
            for columns, target in links.items()
        ],
        "reading": reading,
    }


def _columns(given: Any, what: str) -> list[Hashable]:
    columns = list(given) if isinstance(given, list | tuple) else [given]
    are_names = all(isinstance(name, Hashable) for name in columns)
    if not (columns and are_names) or len(set(columns)) < len(columns):
        raise InvalidValueError(f"{what} has the columns {given!r}. Name one or more, each once.")
    return columns
