"""Split the rows of an edge list by type."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ...core.devices import Array, to_host
from ...core.errors import InvalidValueError
from ...core.grouping import group_by
from ...core.schema import DEFAULT_EDGE_TYPE, Triple, TypeName, check_edge_type_count
from .assembly import Relation
from .columns import Coded, FrameReader, distinct, label_list
from .numbering import Numbered, type_names
from .type_checks import checked_node_types, renamed


def attribute_names(edge_attrs: Sequence[Hashable] | None) -> list[Hashable]:
    if isinstance(edge_attrs, str):
        return [edge_attrs]
    return [] if edge_attrs is None else list(edge_attrs)


def end_types(
    table: FrameReader,
    columns: Sequence[Any],
    node_types: Sequence[TypeName] | None,
    renames: Mapping[str, str],
) -> list[Coded]:
    """Return each row's two node types, from two columns or two names, or else nothing."""
    given = [name for name in columns if name is not None]
    if len(given) == 1:
        raise InvalidValueError("Give both source_type= and destination_type=, or neither.")
    if (names := checked_node_types(node_types)) is None:
        return [_type_column(table, name, renames) for name in given]
    if given:
        raise InvalidValueError("node_types= and source_type= each give node types. Use one.")
    codes = table.device.xp.zeros(len(table), np.uint8)
    return [Coded(codes, label_list([name], "node_types=")[0]) for name in names]


def group_rows(
    table: FrameReader,
    edge_type: Hashable,
    nodes: Numbered,
    keep_rows: bool,
    parse: bool,
    renames: Mapping[str, str],
) -> dict[Triple, Relation]:
    """Group the rows by (source type, name, destination type), keeping their order."""
    xp, node_types = table.device.xp, list(nodes.labels)
    source, destination = nodes.ends
    names: list[TypeName] = [DEFAULT_EDGE_TYPE]
    if edge_type is None:
        codes: Array = xp.zeros(len(table), np.uint8)
    else:
        column = _type_column(table, edge_type, renames)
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


def _type_column(table: FrameReader, name: Hashable, renames: Mapping[str, str]) -> Coded:
    column = table.labels(name)
    if not renames:
        return column
    import pyarrow as pa

    names = renamed(pa.chunked_array([column.values]), renames).combine_chunks()
    coded = names.dictionary_encode()
    codes = table.device.put(coded.indices.to_numpy())[column.codes]
    return Coded(codes, label_list(coded.dictionary.to_pylist(), f"Column {name!r}")[0])
