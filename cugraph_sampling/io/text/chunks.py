"""Defines the chunks that every reader yields. A row can be traced to its place in the file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import FileFormatError, excerpt
from ..roles import ENDS, HeaderNames, Roles
from ..workspace import Spool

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
    delimiter: str | None = None
    declared: Mapping[str | None, int] = field(default_factory=dict)  # nodes 1 to n, by type
    symmetric: bool = False  # both directions are there already


def choose_roles(
    place: str, first_row: list[str], stated: Roles | None, headers: HeaderNames, *, named: bool
) -> Roles:
    """Give each column its role. `named` says that the first row is a header."""
    width = len(first_row)
    found = headers.roles(first_row) if named else ()
    if stated is not None:
        roles = stated
        fault = f"{width} columns, but {len(stated)} are named" if width != len(stated) else None
    elif not any(found) and width == 2 and headers.required == ENDS:
        roles, fault = ENDS, None
    elif not any(found):
        roles, fault = (), f"{width} column{'s' * (width != 1)} without known names"
    else:
        roles, fault = found, headers.fault(found)
    if fault:
        raise FileFormatError(f"{place}: {excerpt(first_row)} has {fault}. {headers.remedy}")
    return roles


def is_text(values: pa.ChunkedArray) -> bool:
    return values.type in TEXT
