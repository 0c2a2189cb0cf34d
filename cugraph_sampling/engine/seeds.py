"""Turn ids, or a dict of them by type, into one checked flat array."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..core.devices import Array
from ..core.errors import InvalidValueError, listing
from ..core.ids import host_ids, selected_ids
from ..core.schema import DEFAULT_EDGE_TYPE, DEFAULT_NODE_TYPE, Schema
from .records import Nodes, Seeds
from .snapshot import Snapshot


def by_node_type(schema: Schema, values: Any) -> dict[int, Any]:
    if isinstance(values, Mapping):
        return {schema.node_type(name): part for name, part in values.items()}
    if len(schema.node_types) != 1:
        raise InvalidValueError(
            "The graph has several node types, so give the nodes as a dict by type: "
            f"{listing(schema.node_types)}."
        )
    return {0: values}


def flatten(parts: Mapping[int, Array], groups: int) -> tuple[Array, Array]:
    """Host arrays by group, as one array and its offsets."""
    offsets = np.zeros(groups + 1, np.int64)
    for group, part in parts.items():
        offsets[group + 1] = len(part)
    ordered = [parts[group] for group in sorted(parts)] or [np.empty(0, np.int64)]
    return ordered[0] if len(ordered) == 1 else np.concatenate(ordered), offsets.cumsum()


def of_type(noun: str, name: object) -> str:
    return noun if name in (DEFAULT_NODE_TYPE, DEFAULT_EDGE_TYPE) else f"{name!r} {noun}"


def parse_seeds(
    topology: Snapshot, values: Any, locate: Callable[[int, Any], Array] | None = None
) -> Seeds:
    """`locate(node_type, values)` gives positions; by default the values are positions."""
    schema, parts = topology.schema, {}
    for node_type, part in by_node_type(schema, values).items():
        if locate:
            parts[node_type] = locate(node_type, part)
        else:
            what = of_type("node", schema.node_types[node_type])
            parts[node_type] = host_ids(part, topology.count_nodes(node_type), what)
    repeats = any(map(_has_repeats, parts.values()))
    return Seeds(Nodes(*flatten(parts, len(schema.node_types))), repeats)


def parse_nodes(topology: Snapshot, values: Any) -> Seeds:
    """Positions or masks."""

    def select(node_type: int, part: Any) -> Array:
        what = of_type("node", topology.schema.node_types[node_type])
        return selected_ids(part, topology.count_nodes(node_type), what)

    return parse_seeds(topology, values, select)


def edges_by_type(topology: Snapshot, values: Any) -> dict[int, Array]:
    """Edge ids or masks, or a dict of them by type, as checked ids on the host."""
    schema, parts = topology.schema, dict[int, Array]()
    if not isinstance(values, Mapping) and len(schema.triples) != 1:
        raise InvalidValueError(
            "The graph has several edge types, so give the edges as a dict by type: "
            f"{listing(schema.triples)}."
        )
    for name, part in values.items() if isinstance(values, Mapping) else [(None, values)]:
        t = schema.edge_type(name)
        if t in parts:
            raise InvalidValueError(f"{schema.triples[t]!r} is named twice. Keep one entry.")
        parts[t] = selected_ids(
            part, topology.count_edges(t), of_type("edge", schema.edge_names[t])
        )
    return parts


def parse_edges(topology: Snapshot, values: Any) -> tuple[Array, Array]:
    return flatten(edges_by_type(topology, values), len(topology.schema.triples))


def _has_repeats(ids: Array) -> bool:
    if len(ids) < 64:
        return len(set(ids.tolist())) < len(ids)
    ordered = np.sort(ids)
    return bool((ordered[1:] == ordered[:-1]).any())
