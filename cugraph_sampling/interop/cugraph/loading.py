"""Read a frame as cuGraph does: number its vertices, and decide which rows are edges."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...core.devices import Array
from ...core.errors import InvalidValueError
from ...core.grouping import index_dtype
from ...graphs.build.columns import FrameReader, label_list
from ...graphs.labels import lists as label_lists
from ...graphs.labels.lookup import Labels
from .edges import LoadedEdges
from .frames import on_device

PROPERTIES = "weight", "edge_id", "edge_type"


class ColumnNames(NamedTuple):
    source: Any
    destination: Any
    properties: Mapping[str, Any]  # by kind


class GraphKind(NamedTuple):
    is_directed: bool
    is_multigraph: bool
    symmetrize: bool | None


def column_names(source: Any, destination: Any, edge_attr: Any, *named: Any) -> ColumnNames:
    """`named` has a column or None for each of `PROPERTIES`."""
    if edge_attr is not None:
        columns = edge_attr if isinstance(edge_attr, list) else [edge_attr]
        if len(columns) not in (1, 3) or named.count(None) < len(named):
            raise InvalidValueError(
                f"edge_attr={edge_attr!r} must be one column or [weight, edge_id, edge_type], "
                "and goes without weight=, edge_id= and edge_type=."
            )
        named = tuple(columns)
    properties = {k: name for k, name in zip(PROPERTIES, named, strict=False) if name is not None}
    return ColumnNames(one_column(source), one_column(destination), properties)


def one_column(name: Any) -> Any:
    if isinstance(name, list) and len(name) != 1:
        raise InvalidValueError(
            f"Vertices in several columns ({name!r}) are not supported. Join them into one."
        )
    return name[0] if isinstance(name, list) else name


def read_edges(frame: Any, names: ColumnNames, kind: GraphKind, vertices: Any) -> LoadedEdges:
    table, end_names = FrameReader(frame), (names.source, names.destination)
    device = table.device
    with device.building():
        ends = [table.labels(name) for name in end_names]
        lists = [end.values for end in ends]
        lists += [] if vertices is None else [label_list(vertices, "vertices")[0]]
        lists = label_lists.of_one_kind(lists, parse=False)
        labels = Labels(label_lists.sorted_union(lists))
        count = len(labels.values)
        u, v = (
            device.put(labels.find(own).astype(index_dtype(count)))[end.codes]
            for end, own in zip(ends, lists, strict=False)
        )
        properties = {  # copies, since the user may go on to edit the frame
            key: on_device(table.attribute(name), device).copy()
            for key, name in names.properties.items()
        }
        is_int32 = _fits_int32(labels.values) and all(
            table.attribute(name).dtype == np.int32 for name in end_names
        )
        kept, turned = _edge_rows(u, v, count, kind, device.xp)
    return LoadedEdges(labels, u, v, properties, kept, turned, device, is_int32)


def _edge_rows(u: Array, v: Array, count: int, kind: GraphKind, xp: Any) -> tuple[Array, Array]:
    """Return the rows that are edges, and those of them that are edges the other way too."""

    def pairs(first: Array, second: Array) -> Array:
        return first.astype(np.int64) * count + second

    def is_symmetric() -> bool:
        forward, back = (xp.unique(pairs(*ends)) for ends in ((u, v), (v, u)))
        return bool((forward == back).all())

    both_ways = bool(kind.symmetrize) or not kind.is_directed
    if both_ways and kind.symmetrize is not None and not kind.symmetrize:
        both_ways = not is_symmetric()
        if both_ways:
            warnings.warn(
                "symmetrize=False says that every edge comes with its reverse, but some do not, "
                "so the reverses are added. Leave symmetrize out, or use directed=True.",
                stacklevel=4,
            )
    if kind.is_multigraph:
        rows = xp.arange(len(u))
    else:
        keys = pairs(xp.minimum(u, v), xp.maximum(u, v)) if both_ways else pairs(u, v)
        rows = xp.sort(xp.unique(keys, return_index=True)[1])
    rows = rows.astype(index_dtype(len(u)))
    return rows, rows[u[rows] != v[rows]] if both_ways else rows[:0]


def _fits_int32(labels: Any) -> bool:
    """Return whether all labels do, since `vertices=` may add wider ones."""
    if label_lists.is_text(labels):
        return False
    values = label_lists.as_numpy(labels)
    return bool((values.astype(np.int32) == values).all())
