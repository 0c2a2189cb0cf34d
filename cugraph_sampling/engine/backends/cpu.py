"""The backend that runs Numba kernels on CPU threads."""

from concurrent.futures import wait
from typing import Any

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cpu import count, expand, relabel

from .. import buffers, threads
from ..devices import Array
from ..records import Frontier, Hop, Nodes, Picks
from .compiled import CompiledBackend
from .cpu_build import sort_edges
from .scratch import scratch

PICKS_PER_THREAD = 20_000  # below this, waking a helper costs more than it saves
_MOST_HELPERS = 3  # numbering is serial, and three helpers keep it fed

_NOTHING = np.empty(0, np.int64)
_NO_NUMBERING = relabel.Numbering(np.empty(0, np.uint32), 0, *[_NOTHING] * 4)


class CpuBackend(CompiledBackend):
    def draw(self, adjacency: kernel.Adjacency, frontier: Frontier, hop: Hop) -> Picks:
        return self._expand(adjacency, frontier, hop, numbered=False)[0]

    def pick_and_number(self, frontier: Frontier, hop: Hop) -> tuple[Picks, Nodes]:
        if hop.fanout.pooled:
            return super().pick_and_number(frontier, hop)
        picks, numbering = self._expand(self.adjacency(hop), frontier, hop, numbered=True)
        return picks, _close(numbering)

    def number(self, known: Nodes, found: Nodes, found_types: Array) -> tuple[Nodes, Array]:
        numbering = self._open(known, found.offsets, found_types)
        rows = buffers.empty(len(found.ids), np.int64)
        relabel.label_groups(numbering, found.ids, found.offsets, found_types, rows)
        return _close(numbering), rows

    def occurrences(self, nodes: Nodes) -> Array:
        graph, earlier = self.topology, np.empty(len(nodes.ids), np.int64)
        table, floor, _ = scratch.table(graph.num_nodes, len(earlier), None)
        relabel.count_occurrences(
            table, floor, graph.node_offsets, nodes.ids, nodes.offsets, earlier
        )
        return earlier

    def sort_edges(self, direction: str, types: Array, dtype: Any) -> kernel.Adjacency:
        return sort_edges(self.topology, direction, types, dtype)

    def _expand(
        self, adjacency: kernel.Adjacency, frontier: Frontier, hop: Hop, numbered: bool
    ) -> tuple[Picks, relabel.Numbering]:
        rows, request = self.arguments(frontier, hop)
        plan = self._plan(adjacency, rows, request)
        picks = int(plan.offsets[-1])
        drawn, numbering = self.allocate(picks, hop), _NO_NUMBERING
        if numbered:
            reached_types = self.topology.schema.ends(hop.rule.direction)[1]
            numbering = self._open(frontier.nodes, plan.offsets, reached_types)
        work = adjacency, rows, request, plan, drawn, numbering
        wanted = min(threads.get_num_threads() - 1, picks // PICKS_PER_THREAD)
        try:
            helpers = [
                threads.submit(expand.expand, *work, False)
                for _ in range(min(wanted, _MOST_HELPERS) if numbered else wanted)
            ]
            while not expand.expand(*work, True):
                for helper in wait([h for h in helpers if not h.cancel()]).done:
                    helper.result()
        except BaseException:
            scratch.abandon()
            raise
        return Picks(plan.offsets, drawn.rows, drawn.neighbors, drawn.edge_ids), numbering

    def _plan(
        self, adjacency: kernel.Adjacency, frontier: kernel.Frontier, request: kernel.Request
    ) -> expand.Plan:
        rows, types = len(frontier.ids), len(request.fanouts)
        dtype = adjacency.runs.dtype.type if rows < 2**31 else np.int64
        nodes, spans = scratch.array("nodes", dtype, rows), scratch.array("spans", dtype, rows, 2)
        runs = count.find_runs(adjacency, frontier, nodes, spans)
        self.require_room(runs)
        items, per_type = scratch.array("items", dtype, runs, 4), np.zeros(types, np.int64)
        items = items[: count.list_items(adjacency.runs, spans, request.fanouts, items, per_type)]
        if types > 1:
            in_row_order, items = items, scratch.array("grouped", dtype, len(items), 4)
            count.group_items(in_row_order, per_type, items)
        starts = scratch.array("starts", np.int64, len(items) + 1)
        offsets = np.empty(types + 1, np.int64)
        count.place_picks(items, request, starts, offsets)
        self.require_room(picks := int(offsets[-1]))
        progress = np.zeros(expand.READY - (-picks // expand.CHUNK), np.int64)
        return expand.Plan(items, starts, offsets, nodes, progress)

    def _open(self, known: Nodes, found_offsets: Array, found_types: Array) -> relabel.Numbering:
        graph, node_types = self.topology, len(known.offsets) - 1
        most = len(known.ids) + min(int(found_offsets[-1]), graph.num_nodes)
        table, floor, in_table = scratch.table(graph.num_nodes, most, known)
        ids = buffers.empty(most + node_types, np.int64)
        regions, counts = np.empty((2, node_types), np.int64)
        numbering = relabel.Numbering(table, floor, graph.node_offsets, ids, regions, counts)
        relabel.open_regions(
            numbering, known.ids, known.offsets, in_table, found_offsets, found_types
        )
        return numbering


def _close(numbering: relabel.Numbering) -> Nodes:
    offsets = np.empty(len(numbering.counts) + 1, np.int64)
    relabel.close_regions(numbering, offsets)
    nodes = Nodes(numbering.ids[: offsets[-1]], offsets)
    scratch.table_holds(nodes)
    return nodes
