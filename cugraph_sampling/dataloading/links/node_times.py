"""Which nodes exist at a seed edge's time, so that no negative comes from the future."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from ...core.devices import Array
from ...core.sharing import Cache
from ...core.times import Clock, read_times
from ...engine.rules import Names
from ...graphs.contents import GraphData
from ...graphs.features.tables import Table, Watch
from ...planning.edge_values import times_at


class NodeTimes(Table):
    """One type's nodes in the order of their times. Those that exist at any time are a prefix."""

    def __init__(self, graph: GraphData, name: Hashable, node_type: int) -> None:
        super().__init__([name])
        self.watch = Watch(graph.node_features, name)
        every_node = np.arange(graph.snapshot.count_nodes(node_type))
        times = times_at(graph, graph.node_features, name, node_type, every_node)
        times = read_times(times, f"The feature {name!r}")
        self.clock = Clock(times.dtype)
        ticks = self.clock.floor(times)[0]
        self.nodes = np.argsort(ticks, kind="stable")  # per rank
        self.ticks, self.ranks = ticks[self.nodes], np.empty_like(every_node)
        self.ranks[self.nodes] = every_node
        self.cache = Cache()  # of tables over the ranks, which go when the times change


class Existing(NamedTuple):
    """For each of some times, how many of a type's nodes exist by then."""

    node_times: NodeTimes
    times: Array
    counts: Array

    def at(self, rows: Array | slice) -> "Existing":
        return Existing(self.node_times, self.times[rows], self.counts[rows])


def existing(graph: GraphData, name: Hashable, node_type: int, times: Array) -> Existing | None:
    """Return the nodes that exist at each time, or None if the type has no times."""
    count = graph.snapshot.count_nodes(node_type)
    if not (count and len(times) and graph.node_features.has(name, node_type)):
        return None
    node_times = _node_times(graph, name, node_type)
    counts = np.searchsorted(node_times.ticks, node_times.clock.floor(times)[0], side="right")
    return Existing(node_times, times, counts)


def _node_times(graph: GraphData, name: Hashable, node_type: int) -> NodeTimes:
    graph = graph.local_edges(Names(time=name))  # a part has the times of all nodes
    key = NodeTimes, name, node_type
    old = graph.tables.get(key)
    if isinstance(old, NodeTimes) and old.watch.is_current(graph.node_features):
        return old
    return graph.keep_table(key, NodeTimes(graph, name, node_type), in_place_of=old)
