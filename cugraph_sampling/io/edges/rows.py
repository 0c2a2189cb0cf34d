"""Turns the chunks of files into rows of edges or nodes, with their types and directions."""

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...core.devices import Array
from ...core.errors import listing
from ..chunks import Chunk, Column, constant, is_text
from ..conventions.headers import system_column
from ..conventions.layouts import DIRECTIONS, NODES, edge_headers
from ..errors import FileFormatError
from ..files import read_rows
from ..options import FileOptions, GraphOptions
from ..roles import ATTRIBUTES, DIRECTION, END_TYPES, ENDS
from ..workspace import Workspace


def read_nodes(path: Path, options: FileOptions, type_separator: str | None) -> pa.Table:
    """Return a table with the column `id`, and with `type` where types are given."""
    shared = FileOptions(comments=options.comments, encoding=options.encoding)
    tables = []
    for rows in read_rows(path, NODES, shared, Workspace()):
        table = {role: _labels(column) for role, column in rows.columns.items()}
        if type_separator and "type" not in table:
            table["type"] = _prefixes(rows.columns["id"], type_separator)
        for role, value in rows.layout.implied.items() if "type" not in table else ():
            table[role] = constant(role, value, rows.columns["id"]).values.cast(pa.large_string())
        tables.append(pa.table(table))
    return pa.concat_tables(tables)


def read_edges(job: GraphOptions, workspace: Workspace) -> Generator[tuple[int, Chunk], None, None]:
    """Yield the chunks of all files, each with its file's index. All have the same roles."""
    headers = edge_headers(job.paths, job.files.columns)
    roles: list[str] = []
    for index, path in enumerate(job.paths):
        for found in read_rows(path, headers, job.files, workspace):
            rows = as_edges(found, job)
            roles = roles or list(rows.columns)
            if set(rows.columns) != set(roles):
                raise FileFormatError(
                    f"{path} has the columns {listing(rows.columns)}, but {job.paths[0]} has "
                    f"{listing(roles)}. Give every file the same columns."
                )
            yield index, rows
        if any(system_column(name)[0] == "start_id" for name in found.layout.header):
            headers = replace(headers, inherited=found.layout.header)


def as_edges(rows: Chunk, job: GraphOptions) -> Chunk:
    """Give a chunk the types and directions that its file declares or the caller states."""
    columns = {
        role: column if role in ATTRIBUTES else replace(column, values=_labels(column))
        for role, column in rows.columns.items()
        if role != DIRECTION
    }
    source, implied, declared = columns["source"], dict(rows.layout.implied), rows.declared
    if END_TYPES[0] in columns and (job.type_separator or job.node_types):
        raise FileFormatError(
            f"{source.path} has a source_type column, and "
            f"{'node_types' if job.node_types else 'a type separator'} is given too. Use one."
        )
    if job.type_separator:
        for end, role in zip(ENDS, END_TYPES, strict=True):
            prefixes = _prefixes(columns[end], job.type_separator)
            columns[role] = replace(columns[end], role=role, values=prefixes)
    if job.node_types:
        stated = dict(zip(END_TYPES, map(str, job.node_types), strict=True))
        sizes = [(declared[implied.get(role)], name) for role, name in stated.items() if declared]
        implied, declared = implied | stated, {name: size for size, name in sorted(sizes)}
    columns |= {
        role: constant(role, implied[role], source) for role in implied if role not in columns
    }
    if rows.copies is not None and END_TYPES[0] in columns:  # a lone node has one type
        own, other = (columns[role].values.cast(pa.large_string()) for role in END_TYPES)
        other = pc.if_else(rows.copies == 0, own, other)
        columns[END_TYPES[1]] = replace(columns[END_TYPES[1]], values=other)
    return replace(rows, columns=columns, declared=declared, copies=_copies(rows))


def _copies(rows: Chunk) -> Array | None:
    if rows.layout.undirected:
        return np.full(len(rows.columns["source"].values), 2, np.int8)
    if (column := rows.columns.get(DIRECTION)) is None:
        return rows.copies
    words = pc.ascii_lower(column.values.cast(pa.large_string()).fill_null(""))
    found = pc.index_in(words, pa.array(DIRECTIONS, words.type))
    column.refuse(
        pc.is_null(found),
        "is neither Directed nor Undirected, as the first rows are. Correct it, or if the column "
        "holds edge types, rename it to relation.",
    )
    return (1 + (found.to_numpy() >= DIRECTIONS.index("undirected"))).astype(np.int8)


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
