"""The nodes that may stand at one end of a negative pair."""

import numpy as np

from ...core.devices import Array
from ...core.errors import InvalidValueError
from ...graphs.contents import GraphData
from ...graphs.ops.pairs import TakenCells, end_counts, host_ends, true_pairs
from .births import Existing


class Pool:
    """Ranks one end's nodes so that each pair draws from a prefix of them.

    Without `alive`, a node's rank is its position, and every pair draws from all.
    """

    def __init__(self, graph: GraphData, edge_type: int, end: int, alive: Existing | None) -> None:
        self.graph, self.edge_type, self.end, self.alive = graph, edge_type, end, alive
        self.count = end_counts(graph, edge_type)[end]
        self.cache = alive.births.cache if alive else graph.snapshot.cache

    def nodes(self, ranks: Array) -> Array:
        return self.alive.births.nodes[ranks] if self.alive else ranks

    def ranks(self, nodes: Array) -> Array:
        return self.alive.births.ranks[nodes] if self.alive else nodes

    def limits(self, pairs: int) -> Array:
        """Return the length of each pair's prefix."""
        return self.alive.counts if self.alive else np.full(pairs, self.count)

    def taken(self) -> TakenCells:
        """Return the type's edges, with a row per node at the other end and a column per rank."""

        def build() -> TakenCells:
            ends = host_ends(self.graph, self.edge_type)
            cells = ends[1 - self.end] * self.count + self.ranks(ends[self.end])
            return TakenCells.of(self.count, cells)

        if not self.alive:
            return true_pairs(self.graph, self.edge_type, by_source=bool(self.end))
        return self.cache.get(("pairs", self.edge_type, self.end), build)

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
        return InvalidValueError(
            f"Node {kept[row]} has an edge of {self.graph.schema.triples[self.edge_type]!r} with "
            f"every candidate{self._when(row)}, so it has no negative. Corrupt the other end, or "
            "leave out filter_true or that node's edges."
        )

    def _when(self, row: int) -> str:
        return f" at time {self.alive.times[row]}" if self.alive else ""
