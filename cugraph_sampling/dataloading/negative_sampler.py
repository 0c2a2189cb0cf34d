"""Negative samplers: called with a graph and edge ids, they give node pairs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from ..core import draws
from ..core.arguments import number_up_to, one_of, whole_number
from ..core.devices import Array
from ..core.settable import Settable
from ..core.streams import next_stream, streams_of, word
from ..graphs.contents import GraphData
from ..graphs.features.tensors import to_tensor
from ..graphs.graph import Graph, data_of
from ..graphs.ops.pairs import TakenCells, ends_on, home_of
from ..sampling.negatives import forbidden_pairs, free_pairs
from .links.births import Existing, existing
from .links.pairs import seed_edges_by_type
from .links.pools import Pool

__all__ = ["DegreeWeighted", "GlobalUniform", "PerSourceUniform", "Uniform"]

_ROUNDS = 16  # of drawing again, before an exact method takes over

_CHECKS: dict[str, Callable[[Any], Any]] = {
    "k": lambda value: whole_number(value, "k", least=0),
    "corrupt": lambda value: one_of(value, "corrupt", ("destination", "source", "both")),
    "power": lambda value: number_up_to(value, "power", 10),
}

# The sources and the destinations that exist for each edge. None stands for all of them.
_Alive = tuple[Existing | None, Existing | None]
# Sources, destinations, and the row of each pair's positive edge.
_Pairs = tuple[Array, Array, Array]


class _NegativeSampler(Settable, ABC):
    _CHECKED: tuple[str, ...] = ("k",)

    def __init__(self, k: int, random_state: int | None) -> None:
        self.k, self._streams = k, streams_of(random_state)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, _CHECKS[name](value) if name in self._CHECKED else value)

    def __call__(self, g: Graph, eids: Any) -> Any:
        """`(sources, destinations)` for edge ids or pairs; for a dict, a dict by triple."""
        graph = data_of(g)
        drawn = self._by_type(graph, seed_edges_by_type(graph, eids), {})
        pairs = {
            graph.schema.triples[t]: tuple(to_tensor(graph.device.put(end)) for end in ends[:2])
            for t, ends in drawn.items()
        }
        return pairs if isinstance(eids, Mapping) else pairs.popitem()[1]

    def _by_type(
        self, graph: GraphData, edges: Mapping[int, Array], alive: Mapping[int, _Alive]
    ) -> dict[int, _Pairs]:
        stream, count = next_stream(self._streams), self.k * sum(map(len, edges.values()))
        device = home_of(graph).device
        device.require(100 * count, f"{count:,} negative pairs", "Use a smaller k or batch.")
        with device.activate():
            return {
                t: self._draw(graph, t, ids, word(stream, t), alive.get(t, (None, None)))
                for t, ids in edges.items()
            }

    def _owners(self, edges: int, xp: Any) -> Array:
        """Return each pair's positive edge, where every edge has `k` pairs."""
        return xp.arange(edges * self.k) // max(self.k, 1)

    @abstractmethod
    def _draw(
        self, graph: GraphData, edge_type: int, ids: Array, key: int, alive: _Alive
    ) -> _Pairs: ...


def draw_in_time(
    sampler: Any,
    graph: GraphData,
    edges: Mapping[int, Array],
    name: Hashable,
    times: Mapping[int, Array],
) -> dict[int, _Pairs] | None:
    """Draw among the nodes whose feature `name` is no later than each edge's time.

    The result is None for a sampler with a call of its own, which cannot be told the times.
    """
    if type(sampler).__call__ is not _NegativeSampler.__call__:
        return None
    sources, destinations = graph.schema.ends("out")
    alive = {
        t: (
            existing(graph, name, int(sources[t]), times[t]),
            existing(graph, name, int(destinations[t]), times[t]),
        )
        for t in edges
    }
    drawn: dict[int, _Pairs] = sampler._by_type(graph, edges, alive)  # noqa: SLF001
    return drawn


class Uniform(_NegativeSampler):
    """Exactly `k` pairs per edge, next to each other, with one end replaced at random.

    `corrupt` is "destination", "source", or "both" for a fair coin per pair. With `filter_true`,
    no pair is an edge of that type.
    """

    _CHECKED: tuple[str, ...] = "k", "corrupt"

    def __init__(
        self,
        k: int,
        *,
        filter_true: bool = False,
        corrupt: str = "destination",
        random_state: int | None = None,
    ) -> None:
        super().__init__(k, random_state)
        self.filter_true, self.corrupt = filter_true, corrupt

    def _draw(
        self, graph: GraphData, edge_type: int, ids: Array, key: int, alive: _Alive
    ) -> _Pairs:
        device = home_of(graph).device
        owners = self._owners(len(ids), xp := device.xp)
        u, v = ends = tuple(end[owners] for end in ends_on(device, graph, edge_type, ids))
        coins = draws.integers(word(key, 2), len(u), 2, xp) if self.corrupt == "both" else None
        for end, name in enumerate(("source", "destination")):
            if len(u) and self.corrupt in (name, "both"):
                rows = slice(None) if coins is None else xp.flatnonzero(coins == end)
                pool = Pool(graph, edge_type, end, alive[end], owners[rows])
                ends[end][rows] = pool.nodes(self._ranks(pool, ends[1 - end][rows], word(key, end)))
        return u, v, owners

    def _ranks(self, pool: Pool, kept: Array, key: int) -> Array:
        """Draw a rank in the pool for each pair whose other end is in `kept`."""
        xp = pool.device.xp
        if not self.filter_true:
            return draws.integers(key, len(kept), pool.limits(), xp)
        taken, row_starts = pool.taken(), kept * pool.count
        first = taken.free_below(row_starts)
        free = taken.free_below(row_starts + pool.limits()) - first
        if not free.all():
            raise pool.no_negative(kept, int(free.argmin()))
        return taken.nth_free(first + draws.integers(key, len(kept), free, xp)) - row_starts


PerSourceUniform = Uniform


class DegreeWeighted(Uniform):
    """As `Uniform`, with nodes drawn in proportion to `degree ** power` at that end of the type."""

    _CHECKED = "k", "corrupt", "power"

    def __init__(self, k: int, power: float = 0.75, **options: Any) -> None:
        super().__init__(k, **options)
        self.power = power

    def _ranks(self, pool: Pool, kept: Array, key: int) -> Array:
        xp = pool.device.xp

        def build() -> Array:
            # A GPU may round a power differently, so the host makes this table.
            weights = pool.host_degrees().astype(np.float64) ** self.power
            return pool.device.put(draws.cumulative_weights(weights, "The degrees"))

        def draw(attempt: int, sums: Array, rows: Array) -> Array:
            points = draws.integers(word(key, attempt), len(rows), sums[lasts[rows]], xp)
            return xp.searchsorted(sums, points, side="right")

        sums = pool.table(("degree weights", pool.edge_type, pool.end, self.power), build)
        lasts, rows = pool.limits() - 1, xp.arange(len(kept))
        pool.require(sums[lasts])
        ranks = draw(0, sums, rows)
        if not self.filter_true:
            return ranks
        taken = pool.taken()
        for attempt in range(1, _ROUNDS):
            rows = rows[taken.contains(kept[rows] * taken.width + ranks[rows])]
            if not len(rows):
                return ranks
            ranks[rows] = draw(attempt, sums, rows)
        for node in xp.unique(kept[rows]).tolist():
            free = ~taken.contains(node * taken.width + xp.arange(taken.width))
            left, own = xp.cumsum(xp.diff(sums, prepend=0) * free), rows[kept[rows] == node]
            if not (totals := left[lasts[own]]).all():
                raise pool.no_negative(kept, int(own[totals.argmin()]))
            ranks[own] = draw(_ROUNDS + node, left, own)
        return ranks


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

    def _draw(
        self, graph: GraphData, edge_type: int, ids: Array, key: int, alive: _Alive
    ) -> _Pairs:
        taken = forbidden_pairs(graph, edge_type, self.exclude_self_loops)
        xp = taken.device.xp
        if self.k and any(alive):
            owners = self._owners(len(ids), xp)
            sources, destinations = (
                Pool(graph, edge_type, end, among, owners) for end, among in enumerate(alive)
            )
            cells = self._cells_in_time(sources, destinations, taken, owners, key)
            found = xp.flatnonzero(cells >= 0)
            return *xp.divmod(cells[found], taken.width), owners[found]
        u, v = free_pairs(graph, edge_type, taken, self.k * len(ids), self.replace, key)
        return u, v, xp.arange(len(u)) * len(ids) // max(len(u), 1)

    def _cells_in_time(
        self, sources: Pool, destinations: Pool, taken: TakenCells, owners: Array, key: int
    ) -> Array:
        """Draw a free cell for each row among the nodes that exist for it, or -1 if they run out.

        Only rows that see the same nodes are kept distinct, since to avoid an earlier edge's
        pairs would tilt a later edge's draw towards the newer nodes.
        """
        heights, widths, xp = sources.limits(), destinations.limits(), taken.device.xp
        sizes, cells, rows = heights * widths, xp.zeros_like(owners), xp.arange(len(owners))
        for attempt in range(_ROUNDS):
            u, v = xp.divmod(
                draws.integers(word(key, attempt), len(rows), sizes[rows], xp), widths[rows]
            )
            cells[rows] = sources.nodes(u) * taken.width + destinations.nodes(v)
            bad = taken.contains(cells)
            if not self.replace:  # the sets of nodes are nested, so their size tells them apart
                order = xp.lexsort(xp.stack([cells, sizes]))
                bad[order[1:]] |= (xp.diff(cells[order]) == 0) & (xp.diff(sizes[order]) == 0)
            if not len(rows := xp.flatnonzero(bad)):
                return cells
        u, v = xp.divmod(taken.cells, taken.width)
        u, v = sources.ranks(u), destinations.ranks(v)
        for size in xp.unique(sizes[rows]).tolist():
            own = xp.flatnonzero(sizes == size)
            own = own[xp.argsort(own % self.k, kind="stable")]  # too few pairs are dealt in rounds
            height, width = int(heights[own[0]]), int(widths[own[0]])
            inside = TakenCells.of(width, (u * width + v)[(u < height) & (v < width)], taken.device)
            if not (free := size - len(inside.cells)):
                raise (sources if sources.alive else destinations).no_candidate(int(own[0]))
            draw = draws.integers if self.replace else draws.distinct
            found = inside.nth_free(draw(word(key, _ROUNDS + int(own[0])), len(own), free, xp))
            cells[own] = -1
            cells[own[: len(found)]] = sources.nodes(found // width) * taken.width
            cells[own[: len(found)]] += destinations.nodes(found % width)
        return cells
