"""Adjacencies of the eligible edges only, in time order, with their weights made drawable."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from cugraph_sampling_kernels.records import EDGE, RUN_START, Adjacency, Limits

from ...core import threads
from ...core.devices import Array, to_host
from ..records import EdgeValues, Rule
from ..snapshot import Cache, Snapshot


@dataclass(frozen=True, eq=False)
class Table:
    """An adjacency, and values per entry of it."""

    adjacency: Adjacency
    times: Array | None = None
    weights: Array | None = None
    alias: Array | None = None
    cache: Cache = field(default_factory=Cache, init=False)

    def limits(self, graph: Snapshot, rule: Rule) -> Limits:
        if rule.excluded is None and rule.latest is None:
            return self.cache.get("limits", lambda: self._limits(graph, rule))
        return self._limits(graph, rule)

    def _limits(self, graph: Snapshot, rule: Rule) -> Limits:
        device, holes, index, shift = graph.device, None, None, 0
        if rule.excluded is not None:
            positions = graph.derived("positions", lambda: self.positions(graph), self.cache)
            holes = device.xp.sort(positions[device.put(rule.excluded)]).astype(np.int64)
            shift = (graph.num_edges // (4 * len(holes) + 1)).bit_length()
            multiples = device.xp.arange((graph.num_edges >> shift) + 2) << shift
            index = device.xp.searchsorted(holes, multiples)
        bounds = [None if b is None else device.put(b) for b in (rule.earliest, rule.latest)]
        nothing = graph.derived("nothing", lambda: device.xp.empty(0, np.int64))
        fields = self.times, *bounds, holes, index, shift, self.weights, self.alias
        return Limits(*(nothing if value is None else value for value in fields))

    def positions(self, graph: Snapshot) -> Array:
        """Each edge's entry; -1 if it has none."""
        xp, entries = graph.device.xp, self.adjacency.entries
        positions = xp.full(graph.num_edges, -1, entries.dtype)
        positions[entries[:, EDGE]] = xp.arange(len(entries), dtype=entries.dtype)
        return positions


def restricted_table(
    graph: Snapshot, values: EdgeValues, build: Callable[[Snapshot], Adjacency]
) -> Table:
    """Building is stable, so the edges are put in order first and given their ids back after."""
    device = graph.device
    kept = (
        np.arange(graph.num_edges) if values.eligible is None else np.flatnonzero(values.eligible)
    )
    offsets: Array = np.searchsorted(kept, graph.edge_offsets)
    if values.times is not None:
        for of_type in np.split(kept, offsets[1:-1]):
            of_type[:] = of_type[np.argsort(values.times[of_type], kind="stable")]

    def require(bytes_per_edge: int) -> None:
        what = f"The table of weights, masks or times for {len(kept):,} edges"
        device.require(bytes_per_edge * len(kept), what, "Sample from fewer edge types.")

    require(8 + 2 * graph.sources.itemsize)
    chosen = device.put(kept)
    sources, destinations = graph.sources[chosen], graph.destinations[chosen]
    adjacency = build(
        Snapshot(graph.schema, graph.node_offsets, offsets, sources, destinations, device)
    )
    del sources, destinations
    require(8 * (1 + (values.times is not None) + 2 * (values.weights is not None)))
    adjacency.entries[:, EDGE] = chosen[adjacency.entries[:, EDGE]]

    table = Table(adjacency)
    if values.times is not None:
        table = replace(table, times=device.put(values.times[to_host(adjacency.entries[:, EDGE])]))
    if values.weights is not None:
        weights = values.weights[to_host(adjacency.entries[:, EDGE])]
        alias = _alias_tables(to_host(adjacency.runs[:, RUN_START]).astype(np.int64), weights)
        table = replace(table, weights=device.put(weights.view(np.int64)), alias=device.put(alias))
    return table


def _alias_tables(run_starts: Array, weights: Array) -> Array:
    from cugraph_sampling_kernels.cpu.alias import build_alias

    cells, parts = np.empty(len(weights), np.int64), threads.get_num_threads()
    firsts = np.searchsorted(run_starts, np.arange(parts + 1) * len(weights) // parts)

    def build(part: int) -> None:
        mine = run_starts[firsts[part] : firsts[part + 1] + 1]
        build_alias(mine, weights, cells, np.empty(np.diff(mine).max(initial=0), np.int64))

    threads.in_parallel(build, parts)
    return cells
