"""The nodes that may stand at one end of a negative pair."""

from collections.abc import Callable, Hashable
from typing import TypeVar

import numpy as np

from ...core.devices import Array, to_host
from ...core.errors import InvalidValueError
from ...graphs.contents import GraphData
from ...graphs.ops.pairs import TakenCells, end_counts, ends_on, home_of, true_pairs
from .node_times import Existing

T = TypeVar("T")


class Pool:
    """Ranks one end's nodes so that each pair draws from a prefix of them.

    Without `alive`, a node's rank is its position, and every pair draws from all. `alive` has
    a row per positive edge, and `owners`, on the host, gives each pair's. Other arrays lie
    on the pool's `device`.
    """

    def __init__(
        self, graph: GraphData, edge_type: int, end: int, alive: Existing | None, owners: Array
    ) -> None:
        self.graph, self.edge_type, self.end, self.alive = graph, edge_type, end, alive
        self.count, self._owners = end_counts(graph, edge_type)[end], owners
        self._home = home_of(graph)
        self.device = self._home.device

    def table(self, key: Hashable, build: Callable[[], T]) -> T:
        """Return a table over the ranks, which is kept for as long as they hold."""
        cache = self.alive.node_times.cache if self.alive else None
        return self._home.derived((key, self.device), build, cache)

    def nodes(self, ranks: Array) -> Array:
        return self._uploaded("nodes", self.alive.node_times.nodes)[ranks] if self.alive else ranks

    def ranks(self, nodes: Array) -> Array:
        return self._uploaded("ranks", self.alive.node_times.ranks)[nodes] if self.alive else nodes

    def limits(self) -> Array:
        """Return the length of each pair's prefix, unless one is empty."""
        if self.alive:
            return self.device.put(self.require(self.alive.counts[self._owners]))
        return self.device.xp.full(len(self._owners), self.count, np.int64)

    def host_degrees(self) -> Array:
        """Return the degree of each rank's node at this end."""
        if self._home is self.graph.snapshot:
            degrees = to_host(self.graph.degrees(self.edge_type, self.end))
        else:  # the graph would count them on the GPU
            ends = self._home.ends_of(self.edge_type)
            degrees = np.bincount(ends[self.end], minlength=self.count)
        return degrees[self.alive.node_times.nodes] if self.alive else degrees

    def taken(self) -> TakenCells:
        """Return the type's edges, with a row per node at the other end and a column per rank."""

        def build() -> TakenCells:
            ends = ends_on(self.device, self.graph, self.edge_type)
            cells = ends[1 - self.end] * self.count + self.ranks(ends[self.end])
            return TakenCells.of(self.count, cells, self.device)

        if not self.alive:
            return true_pairs(self.graph, self.edge_type, by_source=bool(self.end))
        return self.table(("pairs", self.edge_type, self.end), build)

    def require(self, totals: Array) -> Array:
        """Return how much each pair has to draw from, unless one has nothing."""
        if not totals.all():
            raise self.no_candidate(int(totals.argmin()))
        return totals

    def no_candidate(self, row: int) -> InvalidValueError:
        return InvalidValueError(
            f"No negative of {self.graph.schema.triples[self.edge_type]!r} can be drawn from the "
            f"nodes that exist{self._when(row)}. Give that edge a later seed_time, or leave it out."
        )

    def no_negative(self, kept: Array, row: int) -> InvalidValueError:
        triple = self.graph.schema.triples[self.edge_type]
        return InvalidValueError(
            f"Node {int(kept[row])} has an edge of {triple!r} with "
            f"every candidate{self._when(row)}, so it has no negative. Corrupt the other end, or "
            "leave out filter_true or that node's edges."
        )

    def _when(self, row: int) -> str:
        return f" at time {self.alive.times[int(self._owners[row])]}" if self.alive else ""

    def _uploaded(self, name: str, array: Array) -> Array:
        return self.table(name, lambda: self.device.put(array))
