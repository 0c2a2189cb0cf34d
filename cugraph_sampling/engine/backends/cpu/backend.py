"""The backend that runs Numba kernels on CPU threads."""

from concurrent.futures import wait
from typing import Any

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cpu import count, expand, relabel, walks
from cugraph_sampling_kernels.cpu.pick import Plan

from ....core import threads
from ....core.devices import Array
from ...records import Frontier, Hop, Nodes, Picks, Walk
from ...snapshot import Snapshot
from ..compiled import CompiledBackend
from .build import sort_edges
from .numbering import (
    PICKS_PER_THREAD,
    close_numbering,
    inner_edges,
    number_in_place,
    number_owned,
    open_numbering,
)
from .scratch import scratch

_ITEMS_PER_THREAD = 4_000
_MOST_HELPERS = 3  # numbering is serial, and three helpers keep it fed

_NOTHING = np.empty(0, np.int64)
_NO_NUMBERING = relabel.Numbering(np.empty(0, np.uint32), 0, *[_NOTHING] * 4)


class CpuBackend(CompiledBackend):
    def draw(self, inputs: kernel.Inputs, hop: Hop) -> Picks:
        return self._expand(inputs, self._plan(inputs), hop, _NO_NUMBERING)

    def pick_and_number(self, frontier: Frontier, hop: Hop) -> tuple[Picks, Nodes]:
        if hop.fanout.pooled or hop.rule.disjoint:
            return super().pick_and_number(frontier, hop)
        plan = self._plan(inputs := self.inputs(frontier, hop))
        reached_types = self.topology.schema.ends(hop.rule.direction)[1]
        numbering = open_numbering(self.topology, frontier.nodes, plan.offsets, reached_types)
        return self._expand(inputs, plan, hop, numbering), close_numbering(numbering)

    def number(self, known: Nodes, found: Nodes, found_types: Array) -> tuple[Nodes, Array]:
        if found.owners is not None:
            return number_owned(self.topology, known, found, found_types)
        rows = self.empty(len(found.ids))
        rows[:] = found.ids
        return number_in_place(self.topology, known, Nodes(rows, found.offsets), found_types), rows

    def occurrences(self, nodes: Nodes) -> Array:
        graph, earlier = self.topology, np.empty(len(nodes.ids), np.int64)
        table, floor, _ = scratch.table(graph.num_nodes, len(earlier), None)
        relabel.count_occurrences(
            table, floor, graph.node_offsets, nodes.ids, nodes.offsets, earlier
        )
        return earlier

    def induce(self, nodes: Nodes) -> Picks:
        inputs = self.inputs(Frontier(nodes), self.every_in_edge())
        return inner_edges(self.topology, self.typed_adjacency("in"), nodes, self._plan(inputs))

    def fill_walks(self, walk: Walk, traces: Array, edge_ids: Array) -> None:
        inputs, biases = self.walk_inputs(walk, traces, edge_ids)

        def fill(share: slice) -> None:
            walkers = walk.starts, share.start, share.stop
            if biases is None:
                walks.walk_range(inputs, *walkers, np.empty(walks.GROUP, np.int64))
            else:
                walks.biased_range(inputs, biases, *walkers)

        threads.in_shares(fill, len(traces), traces.size // PICKS_PER_THREAD)

    def sort_edges(
        self, edges: Snapshot, direction: str, types: Array, dtype: Any
    ) -> kernel.Adjacency:
        return sort_edges(edges, direction, types, dtype)

    def _expand(
        self, inputs: kernel.Inputs, plan: Plan, hop: Hop, numbering: relabel.Numbering
    ) -> Picks:
        picks, run = int(plan.offsets[-1]), expand.expander(hop.rule.method)
        job = expand.Job(*inputs, plan, self.allocate(picks, hop))
        wanted = picks // PICKS_PER_THREAD
        wanted = wanted and min(wanted, threads.get_num_threads() - 1)
        wanted = wanted if numbering is _NO_NUMBERING else min(wanted, _MOST_HELPERS)
        try:
            helpers = [threads.submit(run, job, numbering, expand.HELPER) for _ in range(wanted)]
            while not run(job, numbering, expand.LEAD if helpers else expand.ALONE):
                for helper in wait([h for h in helpers if not h.cancel()]).done:
                    helper.result()
        except BaseException:
            scratch.abandon()
            raise
        if plan.progress[expand.FAULTS]:
            raise self.topology.damage()
        return self.picks_of(job.drawn, plan.offsets, hop)

    def _plan(self, inputs: kernel.Inputs) -> Plan:
        adjacency, frontier, request, limits = inputs
        rows, offsets = len(frontier.ids), np.empty(len(request.fanouts) + 1, np.int64)
        dtype = adjacency.runs.dtype if rows < 2**31 else np.dtype(np.int64)
        work = scratch.work(dtype, rows)
        runs, size = count.plan_items(adjacency, frontier, request, work, offsets)
        if runs >= len(work.starts):
            self.require_room(runs)
            work = scratch.work(dtype, runs)
            runs, size = count.plan_items(adjacency, frontier, request, work, offsets)
        if runs == count.DAMAGED:
            raise self.topology.damage()
        items = work.items[:size]
        if len(limits.times) or len(limits.holes):
            threads.in_shares(
                lambda share: count.narrow_items(items[share], limits, frontier.owners),
                size,
                size // _ITEMS_PER_THREAD,
            )
            count.place_again(work, size, request, offsets)
        self.require_room(picks := int(offsets[-1]))
        progress = np.zeros(expand.READY - (-picks // expand.CHUNK), np.int64)
        return Plan(items, work.starts, offsets, work.nodes, progress)
