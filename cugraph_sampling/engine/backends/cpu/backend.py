"""The steps of the hop loop, as kernels on CPU threads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cpu import walks

from ....core import threads
from ....core.devices import Array, to_host
from ....core.grouping import group_by, groups_of, sorted_distinct, spread
from ...batch import Layer, Nodes, Picks
from ...fanout import HopFanout
from ...growth import Growth
from ...rules import EdgeValues, Frontier, Hop, NextFrontier, Rule, Walk
from ...snapshot import Snapshot
from ...tables import EntryTable
from ..compiled import CompiledBackend
from ..protocol import AllHops
from . import build, hops, merge, relabeling


class CpuBackend(CompiledBackend):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self._sizes: hops.Sizes = {}

    def all_hops(
        self, fanouts: Sequence[HopFanout], rule: Rule, next_frontier: NextFrontier
    ) -> AllHops | None:
        relabels = next_frontier in (NextFrontier.ALL_NODES, NextFrontier.NEW_NODES)
        if not relabels or rule.disjoint or any(fanout.pooled for fanout in fanouts):
            return None
        graph, plain_rule, plain = self.snapshot, rule, list[Any]()
        compiled = hops.HopKernel(graph, fanouts, rule, next_frontier, {})
        rest = self.kernel_frontier(Frontier(Nodes.none(graph.schema)))[2:]

        def run(seeds: Nodes, rule: Rule, key: int, derives_keys: bool) -> list[Layer]:
            if rule is not plain_rule or rule.values:
                adjacency, limits = self._adjacency_and_limits(rule, pooled=False)
            else:
                adjacency, limits = plain[:] = plain or self._adjacency_and_limits(
                    rule, pooled=False
                )
            columns = tuple.__new__(kernel.FrontierColumns, (seeds.ids, seeds.offsets, *rest))
            return compiled.run(adjacency, limits, seeds, columns, key, derives_keys)

        return run

    def pick(self, frontier: Frontier, hop: Hop) -> Picks:
        without_relabeling = NextFrontier.EVERY_PICK
        picks, nodes = self._one_hop(frontier, hop, without_relabeling).picks, frontier.nodes
        graph, direction = self.snapshot, hop.rule.direction
        if hop.fanout.pooled:
            return self._split_by_type(self.table_for(hop.rule), picks, nodes)
        if hop.rule.disjoint and nodes.owners is not None:
            assert isinstance(picks, hops.SegmentedPicks)
            offsets, rows, _ = picks.segments
            firsts = spread(nodes.offsets[graph.schema.ends(direction)[0]], offsets, len(rows), np)
            picks.owners = picks.per_pick(nodes.owners[firsts + rows])
        return picks

    def pick_and_relabel(self, frontier: Frontier, hop: Hop) -> tuple[Picks, Nodes]:
        if hop.fanout.pooled or hop.rule.disjoint:
            return super().pick_and_relabel(frontier, hop)
        layer = self._one_hop(frontier, hop, NextFrontier.ALL_NODES)
        assert layer.reached is not None
        return layer.picks, layer.reached

    def relabel(self, known: Nodes, found: Nodes, found_types: Array) -> tuple[Nodes, Array]:
        relabel = relabeling.relabel_shared if found.owners is None else relabeling.relabel_owned
        return relabel(self.snapshot, known, found, found_types)

    def occurrences(self, nodes: Nodes) -> Array:
        return relabeling.occurrences(self.snapshot, nodes)

    def induce(self, nodes: Nodes) -> Picks:
        adjacency, columns = self.table("in", None).adjacency, self.kernel_frontier(Frontier(nodes))
        return relabeling.inner_edges(self.snapshot, adjacency, columns)

    def fill_walks(self, walk: Walk, traces: Array, edge_ids: Array) -> None:
        inputs, biases = self.walk_inputs(walk, traces, edge_ids)

        def fill(share: slice) -> None:
            walkers = walk.starts, share.start, share.stop
            if biases is None:
                walks.walk_range(inputs, *walkers, np.empty(walks.GROUP, np.int64))
            else:
                walks.biased_range(inputs, biases, *walkers)

        threads.in_shares(fill, len(traces), traces.size // hops.PICKS_PER_THREAD)

    def find_holes(self, positions: Array, edges: Array, shift: int) -> tuple[Array, Array]:
        holes = sorted_distinct(positions[to_host(edges)]).astype(np.int64)
        multiples = np.arange((self.snapshot.num_edges >> shift) + 2) << shift
        return holes, np.searchsorted(holes, multiples)

    def sort_edges(self, direction: str, types: Array, dtype: DTypeLike) -> kernel.Adjacency:
        return build.sort_edges(self.snapshot, direction, types, dtype)

    def merge_table(
        self, growth: Growth, old: EntryTable, added: kernel.Adjacency, dtype: DTypeLike
    ) -> tuple[EntryTable, Array]:
        return merge.merge_table(growth, old, added, dtype)

    def update_runs(self, table: EntryTable, values: EdgeValues, is_stale: Array) -> None:
        build.update_runs(table, values, is_stale)

    def _one_hop(self, frontier: Frontier, hop: Hop, next_frontier: NextFrontier) -> Layer:
        compiled = hops.HopKernel(self.snapshot, [hop.fanout], hop.rule, next_frontier, self._sizes)
        inputs = self._adjacency_and_limits(hop.rule, hop.fanout.pooled, hop.limits)
        return compiled.run(
            *inputs, frontier.nodes, self.kernel_frontier(frontier), hop.key, False
        )[0]

    def _adjacency_and_limits(
        self, rule: Rule, pooled: bool, limits: kernel.Limits | None = None
    ) -> tuple[kernel.Adjacency, kernel.Limits]:
        table = self.table_for(rule)
        # With one type the pooled view serves too, and saves a cache miss per row.
        if self.snapshot.schema.is_homogeneous:
            is_whole = table.times is None and not len(table.adjacency.run_stops)
            pooled = is_whole and not self.snapshot.source.prebuilt(rule.direction)
        adjacency = self.pooled_adjacency(table, rule) if pooled else table.adjacency
        return adjacency, limits or self.limits(rule)

    def _split_by_type(self, table: EntryTable, pooled: Picks, nodes: Nodes) -> Picks:
        """Group a pooled draw by type, and count its ids and rows within their types."""
        by_type, edge_offsets = table.adjacency.types, self.snapshot.edge_offsets
        types = groups_of(pooled.edge_ids, edge_offsets, np)
        order, offsets = group_by(types, len(by_type), np)
        types, own_types = types[order], by_type[:, kernel.OWN_TYPE]
        rows = pooled.rows[order] - nodes.offsets[own_types][types]
        neighbors = pooled.neighbors[order] - by_type[:, kernel.NEIGHBOR_BASE][types]
        if table.prebuilt:  # the kernel has checked them only against the whole graph
            counts = np.diff(nodes.offsets)[own_types], by_type[:, kernel.NEIGHBOR_COUNT]
            for ids, count in zip((rows, neighbors), counts, strict=True):
                if ((ids < 0) | (ids >= count[types])).any():
                    raise self.snapshot.source.damage()
        return Picks(offsets, rows, neighbors, pooled.edge_ids[order] - edge_offsets[types])
