"""What is known of an edge type at each positive edge's time, so that negatives know no more.

Nodes and edges are sorted by time once. Those that exist at any time are then a prefix, which a
search finds, so a batch costs no more than its own size.
"""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from ...core import draws
from ...core.devices import Array, Device, to_host
from ...core.errors import InvalidValueError
from ...core.grouping import offsets_of
from ...core.sharing import Cache
from ...graphs.contents import GraphData
from ...graphs.features.tables import Table, Watch
from ...graphs.ops.pairs import end_counts, ends_on
from ...planning.edge_values import edge_ticks
from .node_times import existing

T = TypeVar("T")
_FRACTIONS = 2**53  # that a float64 tells apart between 0 and 1


class FirstEdges(NamedTuple):
    """The distinct pairs in a list of edges, as cells of a matrix, and where each first stands."""

    cells: Array  # sorted, and closed by one that is no pair
    firsts: Array

    @staticmethod
    def of(cells: Array, device: Device) -> "FirstEdges":
        xp = device.xp
        closed = xp.concatenate([cells, xp.full(1, 2**63 - 1, np.int64)])
        return FirstEdges(*xp.unique(closed, return_index=True))

    def are_among(self, cells: Array, prefixes: Array) -> Array:
        """Return whether each cell is among the first so many edges."""
        at = self.cells.searchsorted(cells)
        return (self.cells[at] == cells) & (self.firsts[at] < prefixes)


class _EdgeTimes(Table):
    """When each edge exists with both its ends."""

    def __init__(self, graph: GraphData, name: Hashable) -> None:
        super().__init__([name])
        self._watches = Watch(graph.node_features, name), Watch(graph.edge_features, name)
        self.ticks, self.clock = edge_ticks(graph, name, "in", "out")
        self.cache = Cache()  # of tables in the order of time, which go when the times change

    def is_current(self, graph: GraphData) -> bool:
        nodes, edges = self._watches
        return nodes.is_current(graph.node_features) and edges.is_current(graph.edge_features)


class _History:
    """One type's edges in the order of time, on the host."""

    def __init__(self, graph: GraphData, edge_type: int, all_ticks: Array) -> None:
        edges = slice(*graph.snapshot.edge_offsets[edge_type : edge_type + 2])
        order = np.argsort(all_ticks[edges], kind="stable")
        self.ticks = all_ticks[edges][order]
        self.ends = [to_host(end)[order] for end in graph.snapshot.home.ends_of(edge_type)]
        self._counts, self.cache = end_counts(graph, edge_type), Cache()

    def cells(self, count: int | None = None) -> Array:
        """Return the pairs of the first `count` edges."""
        return self.ends[0][:count].astype(np.int64) * self._counts[1] + self.ends[1][:count]

    def weight_sums(self, end: int, power: float) -> Array:
        """Return the running sums of what each edge adds to its node's `degree ** power`.

        So a node's edges within any prefix add up to its weight at that time.
        """
        nodes = self.ends[end]
        order, starts = np.argsort(nodes, kind="stable"), self._starts(end)
        earlier = np.empty(len(nodes))
        earlier[order] = np.arange(len(nodes)) - starts[nodes[order]]
        return np.append(0.0, np.cumsum((earlier + 1) ** power - earlier**power))

    def degrees(self, end: int, nodes: Array, count: int) -> Array:
        """Return the nodes' degrees among the first `count` edges."""
        size = len(self.ticks)

        def by_node() -> Array:
            return np.sort(self.ends[end].astype(np.int64) * size + np.arange(size))

        places = self.cache.get((_History.degrees, end), by_node)
        return places.searchsorted(nodes * size + count) - places.searchsorted(nodes * size)

    def _starts(self, end: int) -> Array:
        return offsets_of(np.bincount(self.ends[end], minlength=self._counts[end]))


class Past:
    """One edge type as each of a batch's positive edges knows it, which includes their own time.

    `owners` are rows of the positive edges. They and the results lie on `device`.
    """

    def __init__(
        self, graph: GraphData, edge_type: int, name: Hashable, seeds: Array, times: Array
    ) -> None:
        self._graph, self._type, self._name, self._seeds = graph, edge_type, name, seeds
        self.times, self.device = times, graph.snapshot.home.device
        self.triple, self.counts = graph.schema.triples[edge_type], end_counts(graph, edge_type)
        node_types = (int(types[edge_type]) for types in graph.schema.ends("out"))
        self._existing = [existing(graph, name, t, times) for t in node_types]
        self.dates_nodes = any(self._existing)

    def candidates(self, end: int, owner: int) -> Array:
        """Return, on the host, the nodes that exist for one positive edge."""
        if alive := self._existing[end]:
            return alive.node_times.nodes[: alive.counts[owner]]
        return np.arange(self.counts[end])

    def any_nodes(self, end: int, owners: Array, key: int) -> Array:
        """Draw evenly among the nodes that exist."""
        xp, alive = self.device.xp, self._existing[end]
        if alive is None:
            return draws.integers(key, len(owners), self.counts[end], xp)
        limits, table = self.device.put(alive.counts)[owners], alive.node_times
        if not alive.counts.all() and not limits.all():
            raise self.no_candidate(int(owners[limits.argmin()]))
        nodes = self._kept(table.cache, Past.any_nodes, lambda: self.device.put(table.nodes))
        return nodes[draws.integers(key, len(owners), limits, xp)]

    def nodes_by_degree(self, end: int, power: float, owners: Array, key: int) -> Array:
        """Draw in proportion to `degree ** power`. Each owner must know an edge."""
        history, put, xp = self._history, self.device.put, self.device.xp

        def build() -> tuple[Array, Array]:
            # A GPU may round a power differently, so the host makes this table.
            return put(history.weight_sums(end, power)), put(history.ends[end])

        sums, nodes = self._kept(history.cache, (Past.nodes_by_degree, end, power), build)
        known = put(self.known_edges)[owners]
        points = draws.integers(key, len(owners), _FRACTIONS, xp) / _FRACTIONS * sums[known]
        edges = xp.minimum(xp.searchsorted(sums, points, side="right"), known) - 1
        return nodes[edges].astype(np.int64)

    def degrees(self, end: int, nodes: Array, owner: int) -> Array:
        """Return, on the host, the degrees that one positive edge knows."""
        return self._history.degrees(end, nodes, int(self.known_edges[owner]))

    def are_joined(self, sources: Array, destinations: Array, owners: Array) -> Array:
        """Return which pairs are edges by their owners' times, or positives of the batch."""
        history, put = self._history, self.device.put
        edges = self._kept(
            history.cache, FirstEdges, lambda: FirstEdges.of(put(history.cells()), self.device)
        )
        cells = sources * self.counts[1] + destinations
        are_edges = edges.are_among(cells, put(self.known_edges)[owners])
        return are_edges | self._positives.are_among(cells, put(self.known_positives)[owners])

    def joined_pairs(self, owner: int) -> tuple[Array, Array]:
        """Return, on the host, all pairs that `are_joined` for one positive edge."""
        cells, firsts = map(to_host, self._positives)
        positives = cells[firsts < self.known_positives[owner]]
        edges = self._history.cells(int(self.known_edges[owner]))
        return np.divmod(np.concatenate([edges, positives]), self.counts[1])

    @cached_property
    def known_edges(self) -> Array:
        """On the host, how many of the type's edges each positive edge knows."""
        latest = self._edge_times.clock.floor(self.times)[0]
        return np.searchsorted(self._history.ticks, latest, side="right")

    @cached_property
    def known_positives(self) -> Array:
        """On the host, how many of the batch's edges each knows. Equal times give equal counts."""
        return np.searchsorted(np.sort(self.times), self.times, side="right")

    def no_candidate(self, owner: int) -> InvalidValueError:
        return InvalidValueError(
            f"No negative of {self.triple!r} can be drawn from the nodes that exist at time "
            f"{self.times[owner]}. Give that edge a later seed_time, or leave it out."
        )

    @cached_property
    def _positives(self) -> FirstEdges:
        """The graph may hold these later than their `seed_time`, or not at all."""
        in_order = self._seeds[np.argsort(self.times, kind="stable")]
        u, v = ends_on(self.device, self._graph, self._type, in_order)
        return FirstEdges.of(u * self.counts[1] + v, self.device)

    @cached_property
    def _edge_times(self) -> _EdgeTimes:
        graph, key = self._graph, (_EdgeTimes, self._name)
        old = graph.tables.get(key)
        if isinstance(old, _EdgeTimes) and old.is_current(graph):
            return old
        return graph.keep_table(key, _EdgeTimes(graph, self._name), in_place_of=old)

    @cached_property
    def _history(self) -> _History:
        times = self._edge_times
        return times.cache.get(self._type, lambda: _History(self._graph, self._type, times.ticks))

    def _kept(self, cache: Cache, key: Hashable, build: Callable[[], T]) -> T:
        return cache.get((key, self.device), lambda: self.device.build(build))
