"""Build a graph from a table with one edge per row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.devices import Array, device_named, to_host
from ...core.errors import InvalidValueError
from ...core.grouping import group_by
from ...core.schema import DEFAULT_EDGE_TYPE, Triple, TypeName, check_edge_type_count
from ..graph import Graph, data_of
from ..labels import lists
from .assembly import Blueprint, Relation, assemble
from .columns import Coded, FrameReader, distinct, label_list
from .node_columns import with_node_columns
from .numbering import Numbered, number_nodes, type_names
from .recipes import Recipe
from .type_checks import (
    checked_node_types,
    kinds_in_names,
    warn_of_shared_labels,
    warn_of_spellings,
)


def from_edgelist(
    frame: Any,
    source: Any = "source",
    destination: Any = "destination",
    edge_type: Any = None,
    *,
    source_type: Any = None,
    destination_type: Any = None,
    node_types: Sequence[TypeName] | None = None,
    edge_attrs: Sequence[Any] | None = (),
    nodes: Any = None,
    add_reverse: bool = False,
    undirected: bool = False,
    device: Any = None,
) -> Graph:
    """Build a graph from a cuDF, pandas, Polars or Arrow frame. Labels are integers or text.

    `source`, `destination`, `edge_type`, `source_type` and `destination_type` name columns, and
    so do `edge_attrs`, which are kept as `edata`. In place of the two node type columns,
    `node_types` gives the type of all sources and that of all destinations.

    `nodes` lists the nodes, isolated ones too, in the order of their positions: labels, a dict of
    them by type, or a frame with `id` and `type`, whose other columns become features. Typed
    `nodes` can stand in for the two node type columns. Without `nodes`, positions follow the sorted
    labels.

    `add_reverse` adds a `rev_` type per edge type; `undirected` appends the reversed edges to the
    same type. `device` defaults to where the frame lies.
    """
    table = FrameReader(frame)
    target = table.device if device is None else device_named(device)
    node_types = checked_node_types(node_types)
    kept = attribute_names(edge_attrs)

    def blueprint() -> Blueprint:
        attributes = {name: table.attribute(name) for name in kept}
        types = end_types(table, [source_type, destination_type], node_types)
        ends = [table.labels(source), table.labels(destination)]
        numbered = number_nodes(ends, types, nodes, table.device, parse=False)
        if not types and len(numbered.labels) == 1 and kinds_in_names([source, destination]):
            alike = lists.of_one_kind([end.values for end in ends], parse=False)
            shared = sum(map(len, alike)) - len(lists.sorted_union(alike))
            warn_of_shared_labels([source, destination], shared, stacklevel=3)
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

    options = {"source": source, "destination": destination, "edge_type": edge_type}
    options |= {"source_type": source_type, "destination_type": destination_type}
    options |= {"edge_attrs": kept, "node_types": node_types}
    recipe = Recipe("frame", options, bool(add_reverse), bool(undirected))
    with table.device.building():
        graph = assemble(blueprint(), recipe)
        warn_of_spellings(data_of(graph).schema, stacklevel=2)
        return with_node_columns(graph, nodes)


def attribute_names(edge_attrs: Any) -> list[Any]:
    if isinstance(edge_attrs, str):
        return [edge_attrs]
    return [] if edge_attrs is None else list(edge_attrs)


def end_types(table: FrameReader, columns: Sequence[Any], node_types: Any) -> list[Coded]:
    """Return each row's two node types, from two columns or two names, or else nothing."""
    given = [name for name in columns if name is not None]
    if len(given) == 1:
        raise InvalidValueError("Give both source_type= and destination_type=, or neither.")
    if (names := checked_node_types(node_types)) is None:
        return [table.labels(name) for name in given]
    if given:
        raise InvalidValueError("node_types= and source_type= each give node types. Use one.")
    codes = table.device.xp.zeros(len(table), np.uint8)
    return [Coded(codes, label_list([name], "node_types=")[0]) for name in names]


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
