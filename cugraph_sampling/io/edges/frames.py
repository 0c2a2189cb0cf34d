"""Reads an edge list that fits in memory as one table, with a column for each role."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ..chunks import Chunk, Column
from ..conventions.layouts import edge_headers
from ..errors import FileFormatError
from ..files import refuse_missing
from ..options import GraphOptions
from ..parquet import as_cells, plain
from ..roles import ATTRIBUTES, DIRECTION, Top
from ..text.values import AttributeValues
from ..workspace import Workspace
from .rows import as_edges, read_edges, read_nodes


def edge_table(
    job: GraphOptions, frame: object = None, only_undirected: bool = False
) -> tuple[pa.Table, dict[str | None, range] | range | None]:
    """Read the job's files, or a frame as if it were one. Also return the nodes that they declare.

    The column "copies" has the number of edges that each row gives.
    """
    workspace = Workspace()
    labels: dict[str, list[pa.ChunkedArray]] = {}
    declared: dict[str | None, int] = {}
    attributes = {role: AttributeValues(role, job.files, workspace) for role in ATTRIBUTES}
    chunks = read_edges(job, workspace) if frame is None else _as_chunk(frame, job)
    current, roles, copies = 0, list[str](), []
    for file, rows in chunks:
        if file != current:
            for values in attributes.values():
                values.end_file()
        current, roles = file, list(rows.columns)
        source = rows.columns["source"]
        copies.append(np.ones(len(source.values), np.int8) if rows.copies is None else rows.copies)
        if only_undirected and DIRECTION in rows.layout.roles and (copies[-1] == 1).any():
            raise FileFormatError(
                f"{source.place(int(copies[-1].argmin()))}: the edge is directed, but the graph "
                "is undirected. Read all of its files together."
            )
        declared |= {
            name: max(count, declared.get(name, 0)) for name, count in rows.declared.items()
        }
        for role, column in rows.columns.items():
            if role not in ATTRIBUTES:
                labels.setdefault(role, []).append(column.values)
            elif len(column.values):
                attributes[role].append(column, rows.delimiter)
    table = {role: _one_column(parts) for role, parts in labels.items()}
    for role in attributes.keys() & roles:
        attributes[role].end_file()
        table[role] = pa.chunked_array([attributes[role].empty(), *attributes[role].drain()])
    table["copies"] = np.concatenate(copies)
    nodes = {name: range(1, count + 1) for name, count in declared.items()}
    return pa.table(table), nodes.get(None, nodes) or None


def listed_nodes(job: GraphOptions) -> object:
    """Return `nodes=`, with a file read."""
    return (
        job.nodes
        if job.node_file is None
        else read_nodes(job.node_file, job.files, job.type_separator)
    )


def _one_column(parts: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    is_number = (
        all(pa.types.is_integer(part.type) for part in parts)
        and len({part.type for part in parts}) == 1
    )
    kind = parts[0].type if is_number else pa.large_string()
    return pa.chunked_array([chunk for part in parts for chunk in part.cast(kind).chunks], kind)


def _as_chunk(frame: Any, job: GraphOptions) -> Iterator[tuple[int, Chunk]]:
    import narwhals as nw

    own = nw.from_native(frame, eager_only=True)
    names, path = list(map(str, own.columns)), job.paths[0]
    top = Top(
        path, names, read_column=lambda i: as_cells(own.get_column(own.columns[i]).to_arrow())
    )
    layout = edge_headers([], job.files.columns).layout(top, job.files.columns)
    columns = {
        role: Column(
            role, plain(pa.chunked_array([own.get_column(name).to_arrow()])), path, None, -1
        )
        for role, name in zip(layout.roles, own.columns, strict=True)
        if role
    }
    for column in columns.values():
        refuse_missing(column)
    yield 0, as_edges(Chunk(columns, layout), job)
