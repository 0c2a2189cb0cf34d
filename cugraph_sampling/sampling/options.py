"""Translate the DGL-style layer's options into the engine's rule for one batch."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arguments import edge_direction, one_of
from ..core.devices import Array
from ..core.errors import InvalidValueError
from ..core.grouping import sorted_distinct
from ..core.times import read_times, read_window
from ..engine.records import Nodes, Rule
from ..engine.seeds import edges_by_type
from ..graphs.graph import Graph
from .edge_values import Names, edge_values, time_features, times_at

_NO_NAMES = Names()


@dataclass(frozen=True)
class Options:
    direction: str
    replace: bool
    names: Names
    method: str
    strict: bool | None = None
    window: Any = None
    disjoint: bool = False
    one_key: bool = False

    def rule(self, graph: Graph, seeds: Nodes, excluded: Any, seed_time: Any) -> Rule:
        values, clock, bounds = None, None, (None, None)
        if self.names != _NO_NAMES:
            values, clock = edge_values(graph, self.names, self.direction)
        if clock:
            times = self._seed_times(graph, seeds, seed_time)
            times = times if len(times) else np.empty(0, clock.dtype)
            bounds = clock.bounds(times, bool(self.strict), self.window)
        elif seed_time is not None:
            raise InvalidValueError("seed_time needs time=, the name of the graph's time feature.")
        ids = None if excluded is None else _global_ids(graph, excluded)
        return Rule(
            self.direction,
            self.replace,
            self.method,
            values,
            ids,
            *bounds,
            self.disjoint,
            self.one_key,
        )

    def _seed_times(self, graph: Graph, seeds: Nodes, given: Any) -> Array:
        if given is not None:
            return flat_times(given, seeds.offsets, graph._schema.node_type)
        if time_features(graph, self.names.time) is graph._edge_features:
            raise InvalidValueError(
                f"{self.names.time!r} is an edge feature, so the seeds need times. "
                "Pass seed_time= to the call or the loader."
            )
        return own_times(graph, graph._node_features, self.names.time, seeds)


def parse_options(
    edge_dir: str,
    replace: bool,
    names: Names,
    strict: bool | None = None,
    window: Any = None,
    temporal_strategy: str = "uniform",
    disjoint: bool = False,
) -> Options:
    method = one_of(temporal_strategy, "temporal_strategy", ("uniform", "last"))
    for option, name in vars(names).items():
        if not isinstance(name, str | int | None):
            raise InvalidValueError(
                f"{option}= takes a feature's name, not a {type(name).__name__}. "
                f"Store the values first, as in g.edata['{option}'] = values."
            )
    if names.time is None and (strict or window is not None or method == "last"):
        raise InvalidValueError(
            "strict, window and temporal_strategy need time=, a feature's name."
        )
    if method == "last" and (replace or names.prob is not None):
        raise InvalidValueError(
            "temporal_strategy='last' draws nothing, so leave out replace and prob. "
            "mask= can still drop edges."
        )
    return Options(
        edge_direction(edge_dir),
        bool(replace),
        names,
        method if names.prob is None else "weighted",
        strict,
        read_window(window),
        bool(disjoint) or names.time is not None,
    )


def own_times(graph: Graph, features: Any, name: Hashable, ids: Nodes) -> Array:
    """The times of nodes or edges that are grouped by type."""
    parts = [
        times_at(graph, features, name, g, ids.ids[ids.offsets[g] : ids.offsets[g + 1]])
        for g in np.flatnonzero(np.diff(ids.offsets)).tolist()
    ]
    return _joined([read_times(part, f"The feature {name!r}") for part in parts])


def flat_times(given: Any, offsets: Array, group_of: Callable[[Any], int]) -> Array:
    """`seed_time` for ids that are grouped by type: one time, one per id, or a dict of either."""
    sizes = np.diff(offsets)
    groups = np.flatnonzero(sizes).tolist()
    if isinstance(given, Mapping):
        by_group = {group_of(name): part for name, part in given.items()}
    elif len(groups) > 1 and np.ndim(given):
        raise InvalidValueError(
            "The seeds have several types, so give seed_time as a dict by type."
        )
    else:
        by_group = dict.fromkeys(groups, given)
    parts = []
    for group in groups:
        part = by_group.get(group, ())
        times = read_times(part, "seed_time")
        if len(times) != sizes[group] and (len(times) != 1 or np.ndim(part)):
            raise InvalidValueError(
                f"seed_time has {len(times):,} times for {sizes[group]:,} seeds. "
                "Give one per seed, or a single time for all."
            )
        parts.append(np.broadcast_to(times, sizes[group]))
    return _joined(parts)


def _joined(times: list[Array]) -> Array:
    if len({part.dtype.kind for part in times}) > 1:
        raise InvalidValueError("The seeds' times mix kinds. Use one kind for all types.")
    return np.concatenate(times) if times else np.empty(0, np.int64)


def _global_ids(graph: Graph, excluded: Any) -> Array:
    offsets = graph._topology.edge_offsets
    parts = [ids + offsets[t] for t, ids in edges_by_type(graph._topology, excluded).items()]
    return sorted_distinct(np.concatenate([np.empty(0, np.int64), *parts]))
