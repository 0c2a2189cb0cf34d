"""Edge and node files to the Arrow tables that the graph builder takes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ..engine.errors import listing
from .attributes import read_attribute
from .errors import FileFormatError
from .files import read_rows
from .options import FileOptions
from .roles import ATTRIBUTES, EDGES, END_TYPES, ENDS, NODES
from .rows import Column, is_text


def read_nodes(path: Path, options: FileOptions, type_separator: str | None) -> pa.Table:
    """A table of `id`, and `type` where types are given."""
    shared = FileOptions(comments=options.comments, encoding=options.encoding)
    columns = read_rows(path, NODES, shared).columns
    table = {role: _labels(column) for role, column in columns.items()}
    if type_separator and "type" not in table:
        table["type"] = _prefixes(columns["id"], type_separator)
    return pa.table(table)


def read_edges(
    paths: Sequence[Path], options: FileOptions, type_separator: str | None, nodes: pa.Table | None
) -> pa.Table:
    """One table for all the files, with its columns named by role."""
    tables = [_read_edge_file(path, options, type_separator, nodes) for path in paths]
    for path, table in zip(paths, tables, strict=True):
        if set(table.column_names) != set(tables[0].column_names):
            raise FileFormatError(
                f"{path} has the columns {listing(table.column_names)}, but {paths[0]} has "
                f"{listing(tables[0].column_names)}. Give every file the same columns."
            )
    filled = [table for table in tables if len(table)] or tables[:1]
    return pa.table(
        {
            role: _concatenate(role, [table[role] for table in filled])
            for role in tables[0].column_names
        }
    )


def _read_edge_file(
    path: Path, options: FileOptions, type_separator: str | None, nodes: pa.Table | None
) -> pa.Table:
    rows = read_rows(path, EDGES, options)
    table = {
        role: read_attribute(column, options, rows.delimiter)
        if role in ATTRIBUTES
        else _labels(column)
        for role, column in rows.columns.items()
    }
    for end, end_type in zip(ENDS, END_TYPES, strict=True):
        column = replace(rows.columns[end], values=table[end])
        if type_separator and end_type in table:
            raise FileFormatError(
                f"{path} has a {end_type} column, and a type separator is given too. Use one."
            )
        if type_separator:
            table[end_type] = _prefixes(column, type_separator)
        if nodes is not None:
            labels, known = _alike([column.values, nodes["id"]])
            absent = pc.invert(pc.is_in(labels, known))
            column.refuse(absent, "is not in the node table. Add it there, or remove the row.")
    return pa.table(table)


def _labels(column: Column) -> pa.ChunkedArray:
    values = column.values
    if is_text(values) or pa.types.is_integer(values.type):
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


def _alike(labels: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    """Labels of mixed storage, such as a CSV's and a Parquet's, meet as text."""
    if len({part.type for part in labels}) == 1:
        return labels
    return [part.cast(pa.large_string()) for part in labels]


def _concatenate(role: str, parts: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    tables = [pa.table({role: part}) for part in (parts if role in ATTRIBUTES else _alike(parts))]
    try:
        return pa.concat_tables(tables, promote_options="permissive")[role]
    except pa.ArrowException:
        kinds = listing(sorted({str(part.type) for part in parts}))
        raise FileFormatError(
            f"The files' {role} columns hold {kinds}, which do not fit one type without loss. "
            "Write them the same way in every file."
        ) from None
