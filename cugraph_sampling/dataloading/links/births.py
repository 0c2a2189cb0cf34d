"""Which nodes exist at a seed edge's time, so that no negative comes from the future."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.devices import Array
from ...core.sharing import Cache
from ...core.times import Clock, read_times
from ...graphs.contents import GraphData
from ...sampling.edge_values import Names, Watch, times_at


@dataclass(frozen=True, eq=False)
class Births:
    """One type's nodes in the order of their times. Those that exist at any time are a prefix."""

    clock: Clock
    keys: Array  # sorted
    nodes: Array  # per rank
    ranks: Array  # per node
    cache: Cache  # of tables over the ranks, which go when the times change


class Existing(NamedTuple):
    """For each of some times, how many of a type's nodes exist by then."""

    births: Births
    times: Array
    counts: Array

    def at(self, rows: Any) -> "Existing":
        return Existing(self.births, self.times[rows], self.counts[rows])


def existing(graph: GraphData, name: Hashable, node_type: int, times: Array) -> Existing | None:
    """Return the nodes that exist at each time, or None if all of the type always do."""
    count = graph.snapshot.count_nodes(node_type)
    if not (count and len(times) and graph.node_features.has(name, node_type)):
        return None
    births = _births(graph, name, node_type)
    counts = np.searchsorted(births.keys, births.clock.floor(times)[0], side="right")
    return None if counts.min() == count else Existing(births, times, counts)


def _births(graph: GraphData, name: Hashable, node_type: int) -> Births:
    graph = graph.local_edges(Names(time=name))  # a part has the times of all nodes
    features = graph.node_features
    kept: dict[int, tuple[Watch, Births]] = graph.cache.get(("births", name), dict)
    if (old := kept.get(node_type)) and old[0].is_current(features):
        return old[1]
    watch, every_node = Watch(features, name), np.arange(graph.snapshot.count_nodes(node_type))
    times = read_times(
        times_at(graph, features, name, node_type, every_node), f"The feature {name!r}"
    )
    clock = Clock(times.dtype)
    keys = clock.floor(times)[0]
    nodes, ranks = np.argsort(keys, kind="stable"), np.empty_like(every_node)
    ranks[nodes] = every_node
    births = Births(clock, keys[nodes], nodes, ranks, Cache())
    kept[node_type] = watch, births
    return births
