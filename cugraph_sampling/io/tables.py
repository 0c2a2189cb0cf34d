"""Edge and node files to chunks whose labels are checked."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ..core.errors import listing
from .errors import FileFormatError
from .files import read_rows
from .options import FileOptions
from .roles import ATTRIBUTES, EDGES, END_TYPES, ENDS, NODES
from .rows import Column, Rows, is_text
from .spool import Scratch


def read_nodes(path: Path, options: FileOptions, type_separator: str | None) -> pa.Table:
    """A table of `id`, and `type` where types are given."""
    shared, tables = FileOptions(comments=options.comments, encoding=options.encoding), []
    for rows in read_rows(path, NODES, shared, Scratch()):
        table = {role: _labels(column) for role, column in rows.columns.items()}
        if type_separator and "type" not in table:
            table["type"] = _prefixes(rows.columns["id"], type_separator)
        tables.append(pa.table(table))
    return pa.concat_tables(tables)


def read_edges(
    paths: Sequence[Path], options: FileOptions, type_separator: str | None, scratch: Scratch
) -> Generator[tuple[int, Rows], None, None]:
    """The chunks of all files, each with its file's index. All have the same roles."""
    roles: list[str] = []
    for index, path in enumerate(paths):
        for rows in read_rows(path, EDGES, options, scratch):
            columns = _edge_columns(rows, type_separator)
            roles = roles or list(columns)
            if set(columns) != set(roles):
                raise FileFormatError(
                    f"{path} has the columns {listing(columns)}, but {paths[0]} has "
                    f"{listing(roles)}. Give every file the same columns."
                )
            yield index, replace(rows, columns=columns)


def _edge_columns(rows: Rows, type_separator: str | None) -> dict[str, Column]:
    columns = {
        role: column if role in ATTRIBUTES else replace(column, values=_labels(column))
        for role, column in rows.columns.items()
    }
    if type_separator:
        for end, end_type in zip(ENDS, END_TYPES, strict=True):
            column = columns[end]
            if end_type in columns:
                raise FileFormatError(
                    f"{column.path} has a {end_type} column, and a type separator is given too. "
                    "Use one."
                )
            prefixes = _prefixes(column, type_separator)
            columns[end_type] = replace(column, role=end_type, values=prefixes)
    return columns


def _labels(column: Column) -> pa.ChunkedArray:
    values = column.values
    if is_text(values) or pa.types.is_integer(values.type) or pa.types.is_dictionary(values.type):
        return values
    if pa.types.is_floating(values.type):  # as pandas leaves ids that once had a gap
        inexact = pc.greater_equal(pc.abs(values), 2.0**53)
        column.refuse(
            pc.or_(inexact, pc.not_equal(pc.floor(values), values)),
            "is not an exact whole number. Store labels as integers or text.",
        )
        return values.cast(pa.int64())
    if len(values):
        raise column.error(0, f"is a {values.type}. Store labels as integers or text.")
    return pa.chunked_array([], pa.string())


def _prefixes(column: Column, separator: str) -> pa.ChunkedArray:
    labels = column.values.cast(pa.large_string())
    column.refuse(
        pc.less(pc.find_substring(labels, separator), 1),
        f"does not start with a node type and {separator!r}. Give it one, as in Gene{separator}7.",
    )
    return pc.list_element(pc.split_pattern(labels, separator, max_splits=1), 0)
