"""Defines the chunks that every reader yields. A row can be traced to its place in the file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .errors import FileFormatError, excerpt
from .roles import Layout
from .workspace import Spool

TEXT = (pa.string(), pa.large_string())


@dataclass(frozen=True)
class Column:
    role: str
    values: pa.ChunkedArray
    path: Path
    lines: NDArray[np.int64] | None  # None for Parquet, which has only rows
    rows_before: int = 0

    def refuse(self, faulty: pa.ChunkedArray, problem: str) -> None:
        """Raise for the first faulty row, if there is one."""
        if pc.any(faulty).as_py():
            raise self.error(pc.index(faulty, True).as_py(), problem)

    def error(self, row: int, problem: str) -> FileFormatError:
        value = self.values[row].as_py()
        subject = self.role if value in (None, "") else f"{self.role} {excerpt(value)}"
        return FileFormatError(f"{self.place(row)}: the {subject} {problem}")

    def place(self, row: int) -> str:
        if self.lines is None:
            return f"{self.path}, row {self.rows_before + row + 1}"
        return f"{self.path}, line {self.lines[row]}"


class KeptColumns:
    """Sets the chunks of a column aside for further passes."""

    def __init__(self, spool: Spool) -> None:
        self.spool = spool
        self._origins: list[Column] = []

    def append(self, column: Column) -> None:
        lines = {} if column.lines is None else {"lines": column.lines}
        self.spool.append(pa.table({"values": column.values, **lines}))
        self._origins.append(replace(column, values=None, lines=None))

    def __iter__(self) -> Iterator[Column]:
        for origin, table in zip(self._origins, self.spool, strict=True):
            lines = table["lines"].to_numpy() if "lines" in table.column_names else None
            yield replace(origin, values=table["values"], lines=lines)


@dataclass(frozen=True)
class Chunk:
    """Holds some consecutive rows of a file, as columns."""

    columns: dict[str, Column]  # by role
    layout: Layout
    delimiter: str | None = None
    declared: Mapping[str | None, int] = field(default_factory=dict)  # nodes 1 to n, by type
    symmetric: bool = False  # both directions are there already
    copies: NDArray[np.int8] | None = None  # edges per row: 0 for a lone node, 2 if undirected


def constant(role: str, value: object, like: Column) -> Column:
    """Make a column that has one value in every row."""
    coded = pa.DictionaryArray.from_arrays(np.zeros(len(like.values), np.int8), [str(value)])
    return replace(like, role=role, values=pa.chunked_array([coded]))


def is_text(values: pa.ChunkedArray) -> bool:
    return values.type in TEXT
