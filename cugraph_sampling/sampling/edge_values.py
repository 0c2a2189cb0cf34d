"""Read weights, masks and times from a graph's features, again whenever those change."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.devices import Array, to_host
from ..core.errors import InvalidTypeError, InvalidValueError, unknown_name
from ..core.ids import as_array, is_tensor
from ..core.times import Clock, read_times
from ..engine.records import TIMELESS, EdgeValues
from ..graphs.features.sets import FeatureSet
from ..graphs.features.tensors import torch
from ..graphs.graph import Graph
from ..graphs.ops.pairs import mirror_fault


@dataclass(frozen=True)
class Names:
    prob: Hashable | None = None
    mask: Hashable | None = None
    time: Hashable | None = None


def edge_values(graph: Graph, names: Names, direction: str) -> tuple[EdgeValues, Clock | None]:
    graph = graph._local_edges(names)
    edges = graph._edge_features
    timed = edges if names.time is None else time_features(graph, names.time)
    stamp = (
        feature_stamp(edges, names.prob),
        feature_stamp(edges, names.mask),
        feature_stamp(timed, names.time),
    )
    key = "edge values", names, direction if timed is not edges else None
    return graph._topology.cache.latest(key, stamp, lambda: _read(graph, names, direction))


def time_features(graph: Graph, name: Hashable) -> FeatureSet:
    """The edges' or the nodes' features, whichever has `name`."""
    sets = graph._edge_features, graph._node_features
    having = [features for features in sets if features.has_anywhere(name)]
    if not having:
        raise unknown_name("time feature", name, [n for one in sets for n in one.features])
    if len(having) > 1:
        raise InvalidValueError(f"Both edges and nodes have a feature {name!r}. Rename one.")
    return having[0]


def times_at(graph: Graph, features: FeatureSet, name: Hashable, group: int, ids: Array) -> Array:
    """The times of some nodes or edges of one type."""
    holder = _holder(graph, features, name, group)
    if holder is None:
        raise InvalidValueError(
            f"{_type_name(graph, features, group)!r} has no feature {name!r}, so its "
            f"{features.noun}s have no time of their own. Pass seed_time=."
        )
    return _column(features.features[name].load(holder, ids), name)


def feature_stamp(features: FeatureSet, name: Hashable | None) -> object:
    """Changes when the feature is reassigned, or when one of its tensors is written to."""
    if name is None:
        return None
    if not features.has_anywhere(name):
        raise unknown_name(f"{features.noun} feature", name, list(features.features))
    feature = features.features[name]
    tensors = [value for value in list(feature.held.values()) if is_tensor(value)]
    return feature, sum(tensor._version for tensor in tensors if not tensor.is_inference())


def _read(graph: Graph, names: Names, direction: str) -> tuple[EdgeValues, Clock | None]:
    weights = None if names.prob is None else _numbers(graph, names.prob, lends=False)
    mask = None if names.mask is None else _numbers(graph, names.mask, lends=True)
    positive = [values > 0 for values in (weights, mask) if values is not None]
    eligible = np.logical_and.reduce(positive) if positive else None
    times, clock = (None, None) if names.time is None else _times(graph, names.time, direction)
    return EdgeValues(eligible, weights, times, names), clock


def _numbers(graph: Graph, name: Hashable, lends: bool) -> Array:
    """A type without the feature counts as all ones."""
    offsets = graph._topology.edge_offsets
    flat = np.ones(offsets[-1])
    for t, values in _by_type(graph, graph._edge_features, name, lends):
        if values.dtype.kind not in "biuf":
            raise InvalidTypeError(f"The edge feature {name!r} holds {values.dtype}. Use numbers.")
        if len(bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
            raise InvalidValueError(
                f"Edge {bad[0]} of {graph._schema.triples[t]!r} has {values[bad[0]]} as its "
                f"{name!r}. Use finite numbers of at least 0."
            )
        flat[offsets[t] : offsets[t + 1]] = values
    return flat


def _times(graph: Graph, name: Hashable, direction: str) -> tuple[Array, Clock]:
    """A node's time is the time of every edge that reaches it."""
    features, topology = time_features(graph, name), graph._topology
    parts = {
        group: read_times(values, f"The {name!r} of {_type_name(graph, features, group)!r}")
        for group, values in _by_type(graph, features, name, lends=True)
    }
    dtypes = [part.dtype for part in parts.values()]
    if len({dtype.kind for dtype in dtypes}) != 1:  # an empty type's kind may be an accident
        dtypes = [part.dtype for part in parts.values() if len(part)] or [np.dtype(np.int64)]
    if len({dtype.kind for dtype in dtypes}) > 1:
        kinds = ", ".join(sorted({str(dtype) for dtype in dtypes}))
        raise InvalidTypeError(f"The feature {name!r} mixes {kinds}. Use one kind for all types.")
    clock, keys = Clock(np.result_type(*set(dtypes))), np.full(features.offsets[-1], TIMELESS)
    for group, part in parts.items():
        if len(part):
            keys[features.offsets[group] : features.offsets[group + 1]] = clock.floor(part)[0]
    if features is graph._node_features:
        bases = topology.node_offsets[topology.schema.ends(direction)[1]]
        reached = to_host(topology.ends(direction)[1])
        keys = keys[np.repeat(bases, np.diff(topology.edge_offsets)) + reached]
    return keys, clock


def _by_type(
    graph: Graph, features: FeatureSet, name: Hashable, lends: bool
) -> Iterator[tuple[int, Array]]:
    for group in range(len(features.offsets) - 1):
        if features.has(name, group) or lends:
            holder = _holder(graph, features, name, group)
            if holder is not None:
                yield group, _column(features.features[name].load(holder), name)


def _holder(graph: Graph, features: FeatureSet, name: Hashable, group: int) -> int | None:
    """The type itself, or else its reverse, through which hidden or future edges would leak."""
    if features.has(name, group):
        return group
    triple = _type_name(graph, features, group)
    reverse = graph._reverse_etypes.get(triple) if isinstance(triple, tuple) else None
    if reverse is None or not features.has(name, twin := graph._schema.edge_type(reverse)):
        return None
    if fault := mirror_fault(graph, group, twin):
        raise InvalidValueError(
            f"{reverse!r} has the feature {name!r}, but its reverse does not, and cannot share it: "
            f"{fault}. Assign it to {triple!r} too."
        )
    return twin


def _column(values: Any, name: Hashable) -> Array:
    if is_tensor(values) and values.dtype == torch().bfloat16:
        values = values.float()
    array = to_host(as_array(values))
    if array.size != len(array):
        raise InvalidValueError(
            f"The feature {name!r} has shape {array.shape}. Give it one value per row."
        )
    return array.reshape(-1)


def _type_name(graph: Graph, features: FeatureSet, group: int) -> object:
    return (graph._schema.triples if features.noun == "edge" else graph._schema.node_types)[group]
