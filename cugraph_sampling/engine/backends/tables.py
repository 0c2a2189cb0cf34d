"""The tables that kernels read: an adjacency, and values for each of its entries."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from functools import partial

import numpy as np

from cugraph_sampling_kernels import records as kernel

from ...core.devices import Array, to_host
from ...core.grouping import group_by, groups_of
from ...core.sharing import Cache, record
from ..batch import Nodes, Picks
from ..snapshot import Snapshot


@record
class EntryTable:
    """With masks or times, each run starts with its eligible edges, in the order of time."""

    adjacency: kernel.Adjacency
    times: Array | None = None
    weights: Array | None = None  # the bits of float64s
    alias: Array | None = None
    changes: int = 0  # those of the edge values that it has taken in
    has_values: bool = False
    cache: Cache = field(default_factory=Cache, init=False)

    @property
    def columns(self) -> tuple[Array | None, Array | None, Array | None]:
        return self.times, self.weights, self.alias

    def checked(self) -> "EntryTable":
        """Return the table, having checked it once if it came from disk."""
        self.cache.get("intact", tuple)
        return self

    def extra(self, graph: Snapshot, name: str) -> Array:
        """Return the "positions" that exclusions need, or the "repeats" that LABOR does."""
        build = {"positions": self._positions, "repeats": self._repeats}[name]
        return graph.derived(name, partial(build, graph), self.cache)

    def _positions(self, graph: Snapshot) -> Array:
        """Return the entry that holds each edge."""
        xp, entries = graph.device.xp, self.adjacency.entries
        positions = xp.full(graph.num_edges, -1, entries.dtype)
        positions[entries[:, kernel.EDGE]] = xp.arange(len(entries), dtype=entries.dtype)
        return positions

    def pooled(self, graph: Snapshot) -> kernel.Adjacency:
        """Return the same entries under a directory with one run per node, of a single type."""
        typed, xp = self.adjacency, graph.device.xp
        runs = xp.zeros((len(typed.node_runs), 2), typed.runs.dtype)
        first_runs = xp.minimum(xp.maximum(typed.node_runs, 0), len(typed.runs) - 1)
        runs[:, kernel.RUN_START] = typed.runs[:, kernel.RUN_START][first_runs]
        types = np.zeros((1, kernel.TYPE_COLUMNS), np.int64)
        types[:, kernel.NEIGHBOR_COUNT] = graph.num_nodes
        types[:, kernel.EDGE_COUNT] = graph.num_edges
        node_runs = xp.arange(len(runs), dtype=runs.dtype)
        return typed._replace(node_runs=node_runs, runs=runs, types=graph.device.put(types))

    def split_by_type(self, graph: Snapshot, pooled: Picks, nodes: Nodes, checks: bool) -> Picks:
        """Group a pooled draw by type, and count its ids and rows within their types."""
        table, edge_offsets = self.adjacency.types, graph.edge_offsets
        types = groups_of(pooled.edge_ids, edge_offsets, np)
        order, offsets = group_by(types, len(table), np)
        types, own_types = types[order], table[:, kernel.OWN_TYPE]
        rows = pooled.rows[order] - nodes.offsets[own_types][types]
        neighbors = pooled.neighbors[order] - table[:, kernel.NEIGHBOR_BASE][types]
        if checks:
            counts = np.diff(nodes.offsets)[own_types], table[:, kernel.NEIGHBOR_COUNT]
            for ids, count in zip((rows, neighbors), counts, strict=True):
                if ((ids < 0) | (ids >= count[types])).any():
                    raise graph.damage()
        return Picks(offsets, rows, neighbors, pooled.edge_ids[order] - edge_offsets[types])

    def _repeats(self, graph: Snapshot) -> Array:
        """Return `Limits.repeats`, which is empty if the graph has no parallel edges."""
        from cugraph_sampling_kernels.cpu.tables import mark_repeats

        adjacency = kernel.Adjacency(*map(to_host, self.adjacency))
        bits = np.zeros(len(adjacency.entries) // 64 + 1, np.int64)
        mark_repeats(adjacency, np.full(graph.num_nodes, -1, adjacency.runs.dtype), bits)
        return graph.device.put(bits if bits.any() else bits[:0])


def saved_table(
    graph: Snapshot,
    direction: str,
    arrays: Sequence[Array],
    extras: Mapping[str, Callable[[], Array]],
    columns: Sequence[Array | None] = (),
    check_more: Callable[[], object] = tuple,
) -> EntryTable:
    """Wrap a store's `node_runs`, `runs`, `entries` and `run_stops`, reading none of them."""
    node_runs, runs, entries, stops = arrays
    types = type_table(graph, direction)
    adjacency = kernel.Adjacency(node_runs, runs, entries, types, graph.node_offsets, stops)
    times, weights, alias = columns or (None, None, None)
    table, damage = EntryTable(adjacency, times, weights, alias, 0, bool(columns)), graph.damage()

    def check() -> None:
        from cugraph_sampling_kernels.cpu.intact import is_intact

        check_more()
        if not is_intact(adjacency):
            raise copy.copy(damage)

    for name, fetch in {"intact": check, **extras}.items():
        table.cache.offer(name, fetch)
    return table


def type_table(graph: Snapshot, direction: str) -> Array:
    """Return `Adjacency.types`, on the host."""
    own, reached = graph.schema.ends(direction)
    types = np.empty((len(own), kernel.TYPE_COLUMNS), np.int64)
    types[:, kernel.OWN_TYPE], types[:, kernel.NEIGHBOR_TYPE] = own, reached
    types[:, kernel.NEIGHBOR_BASE] = graph.node_offsets[reached]
    types[:, kernel.NEIGHBOR_COUNT] = np.diff(graph.node_offsets)[reached]
    types[:, kernel.EDGE_BASE] = graph.edge_offsets[:-1]
    types[:, kernel.EDGE_COUNT] = np.diff(graph.edge_offsets)
    return types
