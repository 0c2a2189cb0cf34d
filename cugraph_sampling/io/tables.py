"""Reads a table with any columns. In a text file, each column's values tell its type."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.devices import Array
from ..core.errors import listing
from ..graphs.labels.lists import as_text
from .chunks import Column
from .errors import FileFormatError, excerpt
from .files import read_chunks
from .options import FileOptions
from .roles import HeaderNames, Roles
from .text.values import are_dates, are_numbers, read_dates, read_numbers, warn_of_stray_text
from .workspace import Workspace

_NULLS = pa.array(["", "NA", "N/A", "#N/A", "NULL", "NAN", "NONE", "\\N"])
_FLOATED = r"^-?\d+\.0$"  # how pandas writes integers that have nulls
_TRUTHS = pa.array(["FALSE", "TRUE"])


@dataclass(frozen=True)
class _NamedColumns(HeaderNames):
    """Each column is its own role. A name that the caller knows is found in any letter case."""

    def role(self, name: str) -> str | None:
        return self.names.get(_folded(name), name.strip() or None)

    def is_header(self, cells: Iterable[str]) -> bool:
        cells = list(cells)
        return super().is_header(cells) and bool(
            self.required or len(list(filter(None, cells))) > 1
        )

    def is_one_line(self, role: str) -> bool:
        return role in self.required

    def fault(self, roles: Roles) -> str | None:
        repeated = (
            f"more than one column {role!r}" for role in roles if role and roles.count(role) > 1
        )
        absent = (f"no column {role!r}" for role in self.required if role not in roles)
        return next(repeated, None) or next(absent, None)


def read_tables(
    paths: Sequence[Path],
    keys: Sequence[Hashable],
    values: Sequence[Hashable],
    known: Sequence[Hashable] = (),
    **stated: Any,
) -> pa.Table:
    """Read files as one table, which must have the columns `keys` and `values`.

    Keys stay text unless they are dates. The table's metadata has "text" if a file was text.
    """
    stated.setdefault("header", True)
    required, options = tuple(map(str, dict.fromkeys([*keys, *values]))), FileOptions(**stated)
    names = {_folded(name): name for name in map(str, [*known, *required])}
    headers = _NamedColumns(names, required, "A table needs a header that names each column once.")
    tables, any_text = [], False
    for path in paths:
        chunks = list(read_chunks(path, headers, options, Workspace()))
        columns = {
            role: [rows.columns[role] for rows in chunks if role in rows.columns]
            for role in chunks[-1].columns
        }
        delimiter = chunks[0].delimiter
        any_text |= delimiter is not None
        typed = {
            name: _typed(whole, options, delimiter, name in map(str, keys))
            if delimiter
            else whole.values
            for name, whole in zip(columns, map(_joined, columns.values()), strict=True)
        }
        tables.append(pa.table(typed))
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise FileFormatError(
            f"The columns of {listing(list(map(str, paths)))} differ in their types. "
            f"Write them the same way in every file. Arrow says: {error}"
        ) from None
    return table.replace_schema_metadata({"text": ""} if any_text else None)


def spells_null(text: pa.Array) -> Array:
    return np.asarray(pc.is_in(pc.ascii_upper(text), _NULLS.cast(text.type)))


def times_from_text(items: Array, name: Hashable, date_format: str | None) -> Array:
    column = Column(
        "time",
        pa.chunked_array([pa.array(items, pa.string())]),
        Path(f"Column {excerpt(name)}"),
        None,
        -1,
    )
    column.refuse(pc.is_null(column.values), "is missing. Give that row a time.")
    return (
        next(read_dates([column], date_format)).to_numpy() if len(items) else np.empty(0, "M8[us]")
    )


def _folded(name: str) -> str:
    return re.sub(r"\s+", " ", name).strip().casefold()


def _joined(parts: list[Column]) -> Column:
    values = pa.chunked_array(
        [chunk for part in parts for chunk in part.values.chunks], parts[0].values.type
    )
    lines = None if parts[0].lines is None else np.concatenate([part.lines for part in parts])
    return replace(parts[0], values=values, lines=lines)


def _typed(column: Column, options: FileOptions, delimiter: str, is_key: bool) -> pa.ChunkedArray:
    """Return numbers, dates or truth values if every value is one, and otherwise the text."""
    text, has_value = column.values, ~spells_null(column.values)
    assert column.lines is not None
    filled = replace(column, values=text.filter(has_value), lines=column.lines[has_value])
    if len(filled.values):
        values = _parsed(filled, options, delimiter, is_key)
    else:
        values = None if is_key and len(text) else pa.nulls(0, pa.null())
    if values is not None:
        return values.take(pa.array(has_value.cumsum() - 1, mask=~has_value))
    if is_key and pc.all(pc.match_substring_regex(filled.values, _FLOATED)).as_py():
        text = pc.replace_substring_regex(text, r"\.0$", "")
    # Not if_else: before Arrow 24 it garbles a slice of text when the other choice is null.
    is_empty = np.asarray(pc.equal(text, ""))
    return as_text(text).take(pa.array(np.arange(len(text)), mask=is_empty))


def _parsed(
    column: Column, options: FileOptions, delimiter: str, is_key: bool
) -> "pa.ChunkedArray | None":
    """Parse a column that has no nulls, or return None if it is text. A key may only be a date."""
    text, date_format = column.values, options.date_format
    if not is_key and are_numbers(text) and not (date_format and are_dates(text, date_format)):
        return next(read_numbers([column], options.decimal, delimiter))
    if are_dates(text, date_format):
        return next(read_dates([column], date_format))
    if is_key:
        return None
    truths = pc.index_in(pc.ascii_upper(text), _TRUTHS)
    if not truths.null_count:
        return pc.equal(truths, 1)
    warn_of_stray_text(column)
    return None
