"""Read weights, masks and times from a graph's features, and follow the changes to them."""

import threading
from collections.abc import Hashable, Sequence
from functools import reduce
from operator import attrgetter, methodcaller
from typing import Any, NamedTuple

import numpy as np

from ..core.devices import Array, to_host
from ..core.errors import InvalidTypeError, InvalidValueError, unknown_name
from ..core.ids import as_array, is_tensor
from ..core.times import TIMELESS, Clock, read_times
from ..engine.rules import EdgeValues
from ..graphs.contents import GraphData
from ..graphs.features.sets import FeatureSet
from ..graphs.features.values import Feature
from ..graphs.ops.pairs import mirror_fault


class Names(NamedTuple):
    """The features that a draw depends on."""

    prob: Hashable | None = None
    mask: Hashable | None = None
    time: Hashable | None = None


NO_NAMES = Names()


def edge_values(graph: GraphData, names: Names, direction: str) -> tuple[EdgeValues, Clock | None]:
    """Return the values as the features hold them now, and the kind of their times."""
    graph = graph.local_edges(names)
    return _follower(graph, names, direction).current(graph, direction)


def followed_values(graph: GraphData) -> list[EdgeValues]:
    """Return the values that samplers have asked for so far, or that a store has supplied."""
    return [kept.values for kept in graph.cache.values() if isinstance(kept, _Follower)]


def kept_values(graph: GraphData, names: Names, direction: str) -> list[Array | None]:
    """Return, per edge, what `adopt_values` needs: `EdgeValues.columns`, and the mask alone."""
    follower = _follower(graph, names, direction)
    return [*follower.values.columns, follower.mask]


def adopt_values(
    graph: GraphData, names: Names, direction: str, kept: Sequence[Array], clock: Clock | None
) -> EdgeValues:
    """Take arrays that were made from the features as they are now, and read no feature."""
    follower = _follower(graph, names, direction, kept)
    follower.assume_current(graph, clock)
    return follower.values


def _follower(
    graph: GraphData, names: Names, direction: str, kept: Sequence[Array] | None = None
) -> "_Follower":
    key = names, direction if names.time in graph.node_features.features else None
    return graph.cache.get(key, lambda: _Follower(graph, names, kept))


def time_features(graph: GraphData, name: Hashable) -> list[FeatureSet]:
    """Return those of the edges' and the nodes' features that have `name`."""
    sets = graph.edge_features, graph.node_features
    if not (having := [one for one in sets if name in one.features and one.has_anywhere(name)]):
        raise unknown_name(
            "time feature", name, [n for one in sets for n in one.features if n != name]
        )
    return having


def has_times(graph: GraphData, name: Hashable, edge_type: int, direction: str) -> bool:
    """Return whether a type's edges, or the nodes that they reach, have the feature `name`."""
    if graph.node_features.has(name, int(graph.schema.ends(direction)[1][edge_type])):
        return True
    return _holder(graph, graph.edge_features, name, edge_type) is not None


def times_at(
    graph: GraphData, features: FeatureSet, name: Hashable, group: int, ids: Array
) -> Array:
    """Return the times of some nodes or edges of one type."""
    holder = _holder(graph, features, name, group)
    if holder is None:
        raise InvalidValueError(
            f"{_type_name(graph, features, group)!r} has no feature {name!r}, so its "
            f"{features.noun}s have no time of their own. Pass seed_time=."
        )
    return _column(features.features[name].load(holder, ids), name)


class Watch:
    """Notices assignments to a feature, and writes to its tensors, with no Python work per type."""

    def __init__(self, features: FeatureSet, name: Hashable) -> None:
        self.name, self.feature, self.stamps = name, features.features.get(name), dict[int, Any]()
        self._on_the_way, self._tensors, self._is_learnable = set[Feature](), list[Any](), False
        for group in range(len(features.offsets) - 1):
            if self.feature and self.feature.has(group):
                self.stamps[group] = self._stamp(self.feature, group)
        self._state = self._read_state()

    def is_current(self, features: FeatureSet) -> bool:
        same_feature = features.features.get(self.name) is self.feature
        return same_feature and not self._is_learnable and self._read_state() == self._state

    def _stamp(self, feature: Feature, group: int) -> object:
        """Return something that stays equal for as long as one type's values do."""
        values, _, path = feature.origin(group)
        self._on_the_way.update(one for one, _ in path)
        for one, own in path:  # a write to a reverse type's copy makes it that type's own
            copy: Any = one.held.get(own)
            if own in one.twins and is_tensor(copy) and not copy.is_inference():
                self._tensors.append(copy)
        steps = [one.assignments.get(own) or one.rows or one for one, own in path]
        if not is_tensor(values) or values.is_inference():
            return steps
        if values.requires_grad:  # fused optimizers write without counting
            self._is_learnable = True
            return object()
        self._tensors.append(values)
        return steps, _WRITES(values), _ADDRESS(values)

    def _read_state(self) -> list[int]:
        tensors = self._tensors
        return [*map(_READS, self._on_the_way), *map(_WRITES, tensors), *map(_ADDRESS, tensors)]


_READS, _WRITES, _ADDRESS = attrgetter("reads"), attrgetter("_version"), methodcaller("data_ptr")


class _Follower:
    """Keeps `EdgeValues` equal to the features, and changes only the types that differ."""

    def __init__(self, graph: GraphData, names: Names, kept: Sequence[Array] | None) -> None:
        edges, self._lock = graph.snapshot.num_edges, threading.Lock()
        self.mask: Array | None
        eligible, weights, times, self.mask = kept or (
            None if names.prob is names.mask is None else np.ones(edges, bool),
            None if names.prob is None else np.ones(edges),
            None if names.time is None else np.full(edges, TIMELESS),
            None if names.mask is None else np.ones(edges, bool),
        )
        self.values = EdgeValues(len(graph.schema.triples), eligible, weights, times, names)
        self._clock: Clock | None = None
        self._watches: dict[str, Watch] = {}

    def assume_current(self, graph: GraphData, clock: Clock | None) -> None:
        edges, (prob, mask, time) = graph.edge_features, self.values.names
        roles = {"prob": (edges, prob), "mask": (edges, mask), "edge times": (edges, time)}
        roles["node times"] = graph.node_features, time
        self._watches = {role: Watch(*own) for role, own in roles.items() if own[1] is not None}
        self._clock = clock

    def current(self, graph: GraphData, direction: str) -> tuple[EdgeValues, Clock | None]:
        values, edges = self.values, graph.edge_features
        prob, mask, time = values.names
        with self._lock:
            for role, name, flat in (("prob", prob, values.weights), ("mask", mask, self.mask)):
                if name is not None and (watch := self._changed(role, edges, name)):
                    self._take_in(graph, flat, self._numbers(graph, role, watch))
                    self._watches[role] = watch
            if time is not None:
                sets = {"edge times": edges, "node times": graph.node_features}
                found = {role: self._changed(role, one, time) for role, one in sets.items()}
                if any(found.values()):
                    keys, self._clock = _times(graph, time, direction)
                    parts = np.split(keys, graph.snapshot.edge_offsets[1:-1])
                    self._take_in(
                        graph, values.times, dict(enumerate(parts[: len(edges.offsets) - 1]))
                    )
                    self._watches |= {role: watch for role, watch in found.items() if watch}
        return values, self._clock

    def _changed(self, role: str, features: FeatureSet, name: Hashable) -> Watch | None:
        old = self._watches.get(role)
        return None if old and old.is_current(features) else Watch(features, name)

    def _numbers(self, graph: GraphData, role: str, watch: Watch) -> dict[int, Array]:
        """Read the types whose values may have changed. A type that has none counts as all ones."""
        edges, name, old = graph.edge_features, watch.name, self._watches.get(role)
        parts: dict[int, Array] = {}
        if not (watch.feature and watch.stamps):
            raise unknown_name("edge feature", name, list(edges.features))
        for t, triple in enumerate(graph.schema.triples):
            own = t in watch.stamps
            if own and old and old.stamps.get(t) == watch.stamps[t]:
                continue
            holder = t if own else _holder(graph, edges, name, t) if role == "mask" else None
            if holder is None:
                parts |= {t: 1} if old and (role == "mask" or t in old.stamps) else {}
                continue
            values = _column(watch.feature.load(holder), name)
            if values.dtype.kind not in "biuf":
                raise InvalidTypeError(
                    f"The edge feature {name!r} holds {values.dtype}. Use numbers."
                )
            if len(bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
                raise InvalidValueError(
                    f"Edge {bad[0]} of {triple!r} has {values[bad[0]]} as its {name!r}. "
                    "Use finite numbers of at least 0."
                )
            parts[t] = values > 0 if role == "mask" else values
        return parts

    def _take_in(self, graph: GraphData, flat: Array, parts: dict[int, Array]) -> None:
        values, bounds = self.values, graph.snapshot.edge_offsets.tolist()
        spans = {t: slice(bounds[t], bounds[t + 1]) for t in parts}
        if not (changed := [t for t, part in parts.items() if (flat[spans[t]] != part).any()]):
            return
        with values.changing(changed):
            for t in changed:
                flat[span := spans[t]] = parts[t]
                if values.eligible is not None:
                    positive = [x[span] > 0 for x in (values.weights, self.mask) if x is not None]
                    values.eligible[span] = np.logical_and.reduce(positive)


def _times(graph: GraphData, name: Hashable, direction: str) -> tuple[Array, Clock]:
    """An edge counts from its own time or that of the node that it reaches, whichever is later."""
    snapshot, parts = graph.snapshot, dict[tuple[FeatureSet, int], Array]()
    for features in (sets := time_features(graph, name)):
        for group in range(len(features.offsets) - 1):
            if (holder := _holder(graph, features, name, group)) is not None:
                what = f"The {name!r} of {_type_name(graph, features, group)!r}"
                column = _column(features.features[name].load(holder), name)
                parts[features, group] = read_times(column, what)
    clock, found = _common_clock(name, list(parts.values())), []
    for features in sets:
        keys = np.full(features.offsets[-1], TIMELESS)
        for (own, group), part in parts.items():
            if own is features and len(part):
                keys[features.offsets[group] : features.offsets[group + 1]] = clock.floor(part)[0]
        if features is graph.node_features:
            bases = snapshot.node_offsets[snapshot.schema.ends(direction)[1]]
            reached = to_host(snapshot.ends(direction)[1])
            keys = keys[np.repeat(bases, np.diff(snapshot.edge_offsets)) + reached]
        found.append(keys)
    return reduce(np.maximum, found), clock


def _common_clock(name: Hashable, parts: list[Array]) -> Clock:
    dtypes = [part.dtype for part in parts]
    if len({dtype.kind for dtype in dtypes}) != 1:  # an empty type's kind may be an accident
        dtypes = [part.dtype for part in parts if len(part)] or [np.dtype(np.int64)]
    if len({dtype.kind for dtype in dtypes}) > 1:
        kinds = ", ".join(sorted({str(dtype) for dtype in dtypes}))
        raise InvalidTypeError(f"The feature {name!r} mixes {kinds}. Use one kind for all types.")
    return Clock(np.result_type(*set(dtypes)))


def _holder(graph: GraphData, features: FeatureSet, name: Hashable, group: int) -> int | None:
    """Return the type itself, or else its reverse, through which hidden edges would leak."""
    if features.has(name, group):
        return group
    triple = _type_name(graph, features, group)
    reverse = graph.snapshot.naming.reverse_types.get(triple)
    if reverse is None or not features.has(name, twin := graph.schema.edge_type(reverse)):
        return None
    if fault := mirror_fault(graph, group, twin):
        raise InvalidValueError(
            f"{reverse!r} has the feature {name!r}, but its reverse does not, and cannot share it: "
            f"{fault}. Assign it to {triple!r} too."
        )
    return twin


def _column(values: Any, name: Hashable) -> Array:
    array = to_host(as_array(values))
    if array.size != len(array):
        raise InvalidValueError(
            f"The feature {name!r} has shape {array.shape}. Give it one value per row."
        )
    return array.reshape(-1)


def _type_name(graph: GraphData, features: FeatureSet, group: int) -> Any:
    return (graph.schema.triples if features.noun == "edge" else graph.schema.node_types)[group]
