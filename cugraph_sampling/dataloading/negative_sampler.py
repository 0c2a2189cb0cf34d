"""Negative samplers: called with a graph and edge ids, they give node pairs."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..api.graph import Graph, data_of
from ..core import draws
from ..core.arguments import number_up_to, one_of
from ..core.devices import Array
from ..core.grouping import joined, offsets_of
from ..core.keys import next_key, word
from ..core.settable import Count, Seeded, Setting
from ..graphs.contents import GraphData
from ..graphs.features.tensors import to_tensor
from ..graphs.ops.pairs import TakenCells, ends_on, home_of
from ..sampling.negatives import forbidden_pairs, free_pairs
from .links.node_times import Existing, existing
from .links.pairs import ends_of_seeds, seed_edges_by_type
from .links.pools import Pool

__all__ = ["DegreeWeighted", "GlobalUniform", "PerSourceUniform", "Uniform"]

_ROUNDS = 16  # of drawing again, before an exact method takes over

# The sources and the destinations that exist for each edge. None stands for all of them.
_Alive = tuple[Existing | None, Existing | None]
# Sources, destinations, and the row of each pair's positive edge.
_Pairs = tuple[Array, Array, Array]


class Negatives(NamedTuple):
    """Pairs of nodes, grouped by edge type. Only the offsets are sure to lie on the host."""

    sources: Array
    destinations: Array
    owners: Array  # each pair's positive edge, counted over all types
    offsets: Array


class _NegativeSampler(Seeded, ABC):
    k = Count(least=0)

    def __init__(self, k: int, random_state: int | None) -> None:
        self.k, self.random_state = k, random_state

    def __call__(self, g: Graph, eids: Any) -> Any:
        """`(sources, destinations)` for edge ids or pairs; for a dict, a dict by triple."""
        graph = data_of(g)
        edges = seed_edges_by_type(graph, eids)
        drawn = self._negatives(graph, edges, {})
        with graph.device.activate():
            ends = [graph.device.put(end).astype(np.int64, copy=False) for end in drawn[:2]]
        u, v, bounds = *map(to_tensor, ends), drawn.offsets.tolist()
        spans = {graph.schema.triples[t]: slice(bounds[t], bounds[t + 1]) for t in edges}
        pairs = {triple: (u[span], v[span]) for triple, span in spans.items()}
        return pairs if isinstance(eids, Mapping) else pairs.popitem()[1]

    def _negatives(
        self, graph: GraphData, edges: Mapping[int, Array], alive: Mapping[int, _Alive]
    ) -> Negatives:
        key, count = next_key(self._keys), self.k * sum(map(len, edges.values()))
        device = home_of(graph).device
        device.require(100 * count, f"{count:,} negative pairs", "Use a smaller k or batch.")
        with device.activate():
            return self._draw_all(graph, dict(sorted(edges.items())), key, alive)

    def _draw_all(
        self, graph: GraphData, edges: dict[int, Array], key: int, alive: Mapping[int, _Alive]
    ) -> Negatives:
        device, sizes = home_of(graph).device, np.zeros(len(graph.schema.triples), np.int64)
        columns: tuple[list[Array], ...] = [], [], []
        earlier_edges = 0
        for t, ids in edges.items():
            u, v, owners = self._draw(graph, t, ids, word(key, t), alive.get(t, (None, None)))
            for column, part in zip(columns, (u, v, owners + earlier_edges), strict=True):
                column.append(part)
            sizes[t], earlier_edges = len(u), earlier_edges + len(ids)
        u, v, owners = (joined(column, device) for column in columns)
        return Negatives(u, v, owners, offsets_of(sizes))

    def _owners(self, edges: int) -> Array:
        """Return each pair's positive edge, where every edge has `k` pairs."""
        return np.repeat(np.arange(edges), self.k)

    @abstractmethod
    def _draw(
        self, graph: GraphData, edge_type: int, ids: Array, key: int, alive: _Alive
    ) -> _Pairs:
        """Draw the pairs of one type."""


def is_built_in(sampler: object) -> bool:
    """Return whether `draw_negatives` gives what a call of `sampler` would."""
    return type(sampler).__call__ is _NegativeSampler.__call__


def draw_negatives(
    sampler: _NegativeSampler,
    graph: GraphData,
    edges: Mapping[int, Array],
    name: Hashable = None,
    times: Mapping[int, Array] | None = None,
) -> Negatives:
    """With `times`, draw among the nodes whose feature `name` is no later than each edge's."""
    sources, destinations = graph.schema.ends("out")
    alive = {
        t: (
            existing(graph, name, int(sources[t]), own),
            existing(graph, name, int(destinations[t]), own),
        )
        for t, own in (times or {}).items()
    }
    return sampler._negatives(graph, edges, alive)  # noqa: SLF001


class Uniform(_NegativeSampler):
    """Exactly `k` pairs per edge, next to each other, with one end replaced at random.

    `corrupt` is "destination", "source", or "both" for a fair coin per pair. With `filter_true`,
    no pair is an edge of that type.
    """

    corrupt = Setting(lambda _, value: one_of(value, "corrupt", ("destination", "source", "both")))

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

    def _draw_all(
        self, graph: GraphData, edges: dict[int, Array], key: int, alive: Mapping[int, _Alive]
    ) -> Negatives:
        """Where any node will do, all types are drawn in one step."""
        if not self._takes_any_node() or any(map(any, alive.values())):
            return super()._draw_all(graph, edges, key, alive)
        home, sizes = home_of(graph), np.zeros(len(graph.schema.triples), np.int64)
        sizes[list(edges)] = [self.k * len(ids) for ids in edges.values()]
        owners, xp = self._owners(sum(map(len, edges.values()))), home.device.xp
        ends, coins = [], self._coins(word(key, 2), len(owners))
        for end, node_types in enumerate(graph.schema.ends("out")):
            if not (is_replaced := coins == end).all() or not len(owners):
                nodes = ends_of_seeds(home, edges, end, owners)
            if is_replaced.any():
                counts = np.diff(home.node_offsets)[node_types]
                bounds = (
                    int(counts[next(iter(edges))]) if len(edges) == 1 else np.repeat(counts, sizes)
                )
                drawn = draws.integers(word(key, end), len(owners), bounds, xp)
                nodes = (
                    drawn if is_replaced.all() else xp.where(xp.asarray(is_replaced), drawn, nodes)
                )
            ends.append(nodes)
        return Negatives(ends[0], ends[1], owners, offsets_of(sizes))

    def _takes_any_node(self) -> bool:
        return not self.filter_true

    def _coins(self, key: int, count: int) -> Array:
        """Return, on the host, the end of each pair that is replaced: 0 for the source."""
        if self.corrupt == "both":
            return draws.integers(key, count, 2)
        return np.full(count, self.corrupt == "destination", np.int64)

    def _draw(
        self, graph: GraphData, edge_type: int, ids: Array, key: int, alive: _Alive
    ) -> _Pairs:
        device, owners = home_of(graph).device, self._owners(len(ids))
        ends = list(ends_on(device, graph, edge_type, ids[owners]))
        coins = self._coins(word(key, 2), len(owners))
        for end in np.unique(coins).tolist():
            rows = np.flatnonzero(coins == end)
            pool = Pool(graph, edge_type, end, alive[end], owners[rows])
            own = slice(None) if len(rows) == len(owners) else device.put(rows)
            ends[end][own] = pool.nodes(self._ranks(pool, ends[1 - end][own], word(key, end)))
        return ends[0], ends[1], owners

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

    power = Setting(lambda _, value: number_up_to(value, "power", 10))

    def __init__(self, k: int, power: float = 0.75, **options: Any) -> None:
        super().__init__(k, **options)
        self.power = power

    def _takes_any_node(self) -> bool:
        return False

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
            owners = self._owners(len(ids))
            sources, destinations = (
                Pool(graph, edge_type, end, among, owners) for end, among in enumerate(alive)
            )
            cells = self._cells_in_time(sources, destinations, taken, key)
            found = xp.flatnonzero(cells >= 0)
            return *xp.divmod(cells[found], taken.width), xp.asarray(owners)[found]
        u, v = free_pairs(graph, edge_type, taken, self.k * len(ids), self.replace, key)
        return u, v, np.arange(len(u)) * len(ids) // max(len(u), 1)

    def _cells_in_time(
        self, sources: Pool, destinations: Pool, taken: TakenCells, key: int
    ) -> Array:
        """Draw a free cell for each row among the nodes that exist for it, or -1 if they run out.

        Only rows that see the same nodes are kept distinct, since to avoid an earlier edge's
        pairs would tilt a later edge's draw towards the newer nodes.
        """
        heights, widths, xp = sources.limits(), destinations.limits(), taken.device.xp
        sizes, cells, rows = heights * widths, xp.zeros_like(heights), xp.arange(len(heights))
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
