"""Negative samplers: called with a graph and edge ids, they give node pairs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core import draws
from ..core.arguments import number_up_to, one_of, whole_number
from ..core.devices import HOST, Array
from ..core.errors import InvalidValueError
from ..core.streams import next_stream, streams_of, word
from ..engine.seeds import edges_by_type
from ..graphs.contents import GraphData
from ..graphs.features.tensors import to_tensor
from ..graphs.graph import Graph, data_of
from ..graphs.ops.pairs import TakenCells, end_counts, host_ends, true_pairs

__all__ = ["DegreeWeighted", "GlobalUniform", "PerSourceUniform", "Uniform"]

_ROUNDS = 16  # of drawing again, before an exact method takes over


class _NegativeSampler(ABC):
    def __init__(self, k: int, random_state: int | None) -> None:
        self.k, self._streams = whole_number(k, "k", least=0), streams_of(random_state)

    def __call__(self, g: Graph, eids: Any) -> Any:
        """`(sources, destinations)` for edge ids, or a dict of them by triple for a dict."""
        graph, stream = data_of(g), next_stream(self._streams)
        by_type = edges_by_type(graph.snapshot, eids)
        count = self.k * sum(map(len, by_type.values()))
        HOST.require(100 * count, f"{count:,} negative pairs", "Use a smaller k or batch.")
        pairs = {
            graph.schema.triples[t]: tuple(
                to_tensor(graph.device.put(end))
                for end in self._draw(graph, t, ids, word(stream, t))
            )
            for t, ids in by_type.items()
        }
        return pairs if isinstance(eids, Mapping) else pairs.popitem()[1]

    @abstractmethod
    def _draw(
        self, graph: GraphData, edge_type: int, ids: Array, key: int
    ) -> tuple[Array, Array]: ...


class Uniform(_NegativeSampler):
    """Exactly `k` pairs per edge, next to each other, with one end replaced at random.

    `corrupt` is "destination", "source", or "both" for a fair coin per pair. With `filter_true`,
    no pair is an edge of that type.
    """

    def __init__(
        self,
        k: int,
        *,
        filter_true: bool = False,
        corrupt: str = "destination",
        random_state: int | None = None,
    ) -> None:
        super().__init__(k, random_state)
        self.filter_true = filter_true
        self.corrupt = one_of(corrupt, "corrupt", ("destination", "source", "both"))

    def _draw(self, graph: GraphData, edge_type: int, ids: Array, key: int) -> tuple[Array, Array]:
        u, v = ends = tuple(np.repeat(end, self.k) for end in host_ends(graph, edge_type, ids))
        coins = draws.integers(word(key, 2), len(u), 2) if self.corrupt == "both" else None
        for end, name in enumerate(("source", "destination")):
            if len(u) and self.corrupt in (name, "both"):
                rows = slice(None) if coins is None else coins == end
                kept = ends[1 - end][rows]
                ends[end][rows] = self._replacements(graph, edge_type, end, kept, word(key, end))
        return u, v

    def _replacements(
        self, graph: GraphData, edge_type: int, end: int, kept: Array, key: int
    ) -> Array:
        """A node for the end `end` of each pair whose other end is in `kept`."""
        count = end_counts(graph, edge_type)[end]
        if not self.filter_true:
            return draws.integers(key, len(kept), count)
        taken, row_starts = true_pairs(graph, edge_type, by_source=bool(end)), kept * count
        first = taken.free_below(row_starts)
        free = taken.free_below(row_starts + count) - first
        if not free.all():
            raise _no_negative(graph, edge_type, kept[free.argmin()])
        return taken.nth_free(first + draws.integers(key, len(kept), free)) - row_starts


PerSourceUniform = Uniform


class DegreeWeighted(Uniform):
    """As `Uniform`, with nodes drawn in proportion to `degree ** power` at that end of the type."""

    def __init__(self, k: int, power: float = 0.75, **options: Any) -> None:
        super().__init__(k, **options)
        self.power = number_up_to(power, "power", 10)

    def _replacements(
        self, graph: GraphData, edge_type: int, end: int, kept: Array, key: int
    ) -> Array:
        def build() -> Array:
            degrees = HOST.put(graph.degrees(edge_type, end)).astype(np.float64)
            return draws.cumulative_weights(degrees**self.power, "The degrees")

        sums = graph.snapshot.cache.get(("degree weights", edge_type, end, self.power), build)
        nodes = draws.weighted(word(key, 0), len(kept), sums)
        if not self.filter_true:
            return nodes
        taken, rows = true_pairs(graph, edge_type, by_source=bool(end)), np.arange(len(kept))
        for attempt in range(1, _ROUNDS):
            rows = rows[taken.contains(kept[rows] * taken.width + nodes[rows])]
            if not len(rows):
                return nodes
            nodes[rows] = draws.weighted(word(key, attempt), len(rows), sums)
        for node in np.unique(kept[rows]).tolist():
            free = ~taken.contains(node * taken.width + np.arange(taken.width))
            left, own = np.cumsum(np.diff(sums, prepend=0) * free), rows[kept[rows] == node]
            if not left[-1]:
                raise _no_negative(graph, edge_type, node)
            nodes[own] = draws.weighted(word(key, _ROUNDS + node), len(own), left)
        return nodes


class GlobalUniform(_NegativeSampler):
    """`k` pairs per edge, drawn from all pairs that are not edges of that type, as in DGL.

    Without `replace` they are distinct, and so fewer where there are not that many.
    """

    def __init__(
        self,
        k: int,
        exclude_self_loops: bool = True,
        replace: bool = False,
        *,
        random_state: int | None = None,
    ) -> None:
        super().__init__(k, random_state)
        self.exclude_self_loops, self.replace = exclude_self_loops, replace

    def _draw(self, graph: GraphData, edge_type: int, ids: Array, key: int) -> tuple[Array, Array]:
        taken, (height, width) = true_pairs(graph, edge_type, True), end_counts(graph, edge_type)
        triple = graph.schema.triples[edge_type]
        if self.exclude_self_loops and triple[0] == triple[2]:
            cells = taken.cells
            taken = graph.snapshot.cache.get(
                ("pairs and loops", edge_type),
                lambda: TakenCells.of(width, np.append(cells, np.arange(width) * (width + 1))),
            )
        free, count = height * width - len(taken.cells), self.k * len(ids)
        if count and not free:
            raise InvalidValueError(
                f"Every pair is an edge of {triple!r}, so there is no negative."
            )
        ranks = (draws.integers if self.replace else draws.distinct)(key, count, free)
        return np.divmod(taken.nth_free(ranks), max(width, 1))


def _no_negative(graph: GraphData, edge_type: int, node: int) -> InvalidValueError:
    return InvalidValueError(
        f"Node {node} has an edge of {graph.schema.triples[edge_type]!r} with every candidate, so "
        "it has no negative. Corrupt the other end, or leave out filter_true or that node's edges."
    )
