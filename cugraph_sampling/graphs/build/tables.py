"""Build a graph from a table with one edge per row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.devices import Array, device_named, to_host
from ...core.errors import InvalidValueError
from ...core.grouping import group_by
from ...core.schema import DEFAULT_EDGE_TYPE, Triple, TypeName, check_edge_type_count
from ..graph import Graph
from .assembly import Blueprint, Relation, assemble
from .columns import FrameReader, distinct
from .node_columns import with_node_columns
from .numbering import Numbered, number_nodes, type_names


def from_edgelist(
    frame: Any,
    source: Any = "source",
    destination: Any = "destination",
    edge_type: Any = None,
    *,
    source_type: Any = None,
    destination_type: Any = None,
    edge_attrs: Sequence[Any] | None = (),
    nodes: Any = None,
    add_reverse: bool = False,
    undirected: bool = False,
    device: Any = None,
) -> Graph:
    """Build a graph from a cuDF, pandas, Polars or Arrow frame. Labels are integers or text.

    `source`, `destination`, `edge_type`, `source_type` and `destination_type` name columns, and
    so do `edge_attrs`, which are kept as `edata`.

    `nodes` lists the nodes, isolated ones too, in the order of their positions: labels, a dict of
    them by type, or a frame with `id` and `type`, whose other columns become features. Typed
    `nodes` can stand in for the two node type columns. Without `nodes`, positions follow the sorted
    labels.

    `add_reverse` adds a `rev_` type per edge type; `undirected` appends the reversed edges to the
    same type. `device` defaults to where the frame lies.
    """
    table = FrameReader(frame)
    target = table.device if device is None else device_named(device)
    type_columns = [source_type, destination_type]
    if type_columns.count(None) == 1:
        raise InvalidValueError("Give both source_type= and destination_type=, or neither.")
    kept = (
        [edge_attrs]
        if isinstance(edge_attrs, str)
        else []
        if edge_attrs is None
        else list(edge_attrs)
    )

    def blueprint() -> Blueprint:
        attributes = {name: table.attribute(name) for name in kept}
        numbered = number_nodes(
            [table.labels(source), table.labels(destination)],
            [table.labels(name) for name in type_columns if name is not None],
            nodes,
            table.device,
            parse=False,
        )
        relations = group_rows(table, edge_type, numbered, bool(attributes), parse=False)
        return Blueprint(
            {name: len(labels.values) for name, labels in numbered.labels.items()},
            relations,
            target,
            add_reverse,
            undirected,
            numbered.labels,
            attributes,
            "cudf" if table.is_cudf else "pandas",
        )

    recipe = {"kind": "frame", "source": source, "destination": destination}
    recipe |= {"source_type": source_type, "destination_type": destination_type}
    recipe |= {"edge_type": edge_type, "edge_attrs": kept}
    with table.device.building():
        return with_node_columns(assemble(blueprint(), recipe), nodes)


def group_rows(
    table: FrameReader, edge_type: Any, nodes: Numbered, keep_rows: bool, parse: bool
) -> dict[Triple, Relation]:
    """Group the rows by (source type, name, destination type), keeping their order."""
    xp, node_types = table.device.xp, list(nodes.labels)
    source, destination = nodes.ends
    names: list[TypeName] = [DEFAULT_EDGE_TYPE]
    if edge_type is None:
        codes: Array = xp.zeros(len(table), np.uint8)
    else:
        column = table.labels(edge_type)
        check_edge_type_count(len(column.values))
        codes, names = column.codes, type_names([column.values], parse)[0]
    count, keys = len(node_types), np.arange(len(names))
    if source.types is not None:
        combined = (codes.astype(np.int64) * count + source.types) * count + destination.types
        codes, keys = distinct(combined, xp)
    check_edge_type_count(len(keys))

    order, offsets = group_by(codes, len(keys), xp)
    sources, destinations = source.positions[order], destination.positions[order]
    relations, bounds = {}, to_host(offsets).tolist()
    for key, first, stop in zip(keys.tolist(), bounds, bounds[1:], strict=False):
        triple = node_types[key // count % count], names[key // count**2], node_types[key % count]
        rows = order[first:stop] if keep_rows else None
        relations[triple] = Relation(sources[first:stop], destinations[first:stop], rows)
    return relations
