"""Columns read from one file, and the way back from a row to its place there."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .errors import FileFormatError, excerpt, line_error
from .roles import ENDS, Roles, Vocabulary


@dataclass(frozen=True)
class Column:
    role: str
    values: pa.ChunkedArray
    path: Path
    lines: NDArray[np.int64] | None  # None for Parquet, which has only rows

    def refuse(self, faulty: pa.ChunkedArray, problem: str) -> None:
        """Raise for the first faulty row, if there is one."""
        if pc.any(faulty).as_py():
            raise self.error(pc.index(faulty, True).as_py(), problem)

    def error(self, row: int, problem: str) -> FileFormatError:
        value = self.values[row].as_py()
        subject = self.role if value in (None, "") else f"{self.role} {excerpt(value)}"
        if self.lines is None:
            return FileFormatError(f"{self.path}, row {row + 1}: the {subject} {problem}")
        return line_error(self.path, int(self.lines[row]), f"the {subject} {problem}")


@dataclass(frozen=True)
class Rows:
    columns: dict[str, Column]  # by role
    delimiter: str | None = None


def choose_roles(
    place: str, first_row: list[str], stated: Roles | None, vocabulary: Vocabulary, *, named: bool
) -> Roles:
    """Give each column its role. `named` says that the first row is a header."""
    width = len(first_row)
    found = vocabulary.roles(first_row) if named else ()
    if stated is not None:
        roles = stated
        fault = f"{width} columns, but {len(stated)} are named" if width != len(stated) else None
    elif not any(found) and width == 2 and vocabulary.required == ENDS:
        roles, fault = ENDS, None
    elif not any(found):
        roles, fault = (), f"{width} column{'s' * (width != 1)} without known names"
    else:
        roles, fault = found, vocabulary.fault(found)
    if fault:
        raise FileFormatError(f"{place}: {excerpt(first_row)} has {fault}. {vocabulary.remedy}")
    return roles


def is_text(values: pa.ChunkedArray) -> bool:
    return values.type in (pa.string(), pa.large_string())
