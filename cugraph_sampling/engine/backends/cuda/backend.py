"""The backend that runs Numba CUDA kernels on CuPy memory, and waits for the GPU once per hop."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cuda import expand, runs, walks
from cugraph_sampling_kernels.cuda.frames import Frame
from cugraph_sampling_kernels.records import RUN_START

from ....core.devices import Array, device_of, is_cupy, to_host
from ....core.grouping import spread
from ... import self_check
from ...records import Frontier, Hop, Layer, Nodes, Picks, Rule, Walk
from ...snapshot import Snapshot
from ..compiled import CompiledBackend
from ..tables import Table
from . import build, numbering

_COUNTING_THREADS = 1 << 17
SMALL_BOUND = 1 << 20  # picks whose memory does not matter
_ROOM_PER_PICK = 256  # bytes; a bound may claim a quarter of the free memory


class Sizes(NamedTuple):
    runs: int
    picks: int  # exact, or an upper bound


class Directory(NamedTuple):
    """Each node's first run and first entry, on the host."""

    first_runs: Array
    first_entries: Array

    @staticmethod
    def of(table: Table) -> "Directory":
        def read() -> Directory:
            node_runs, runs = table.adjacency.node_runs, table.adjacency.runs
            with device_of(runs).building():
                return Directory(to_host(node_runs), to_host(runs[:, RUN_START][node_runs]))

        return table.cache.get("directory", read)

    def sizes(self, seeds: Nodes, node_offsets: Array, hop: Hop) -> Sizes:
        """The seeds' runs, and the most picks that their degrees allow."""
        bases = np.resize(node_offsets[:-1], len(seeds.offsets) - 1)  # repeated for each batch
        nodes = seeds.ids + spread(bases, seeds.offsets, len(seeds.ids), np)
        runs, degrees = ((firsts[nodes + 1] - firsts[nodes]).astype(np.int64) for firsts in self)
        if hop.fanout.pooled:
            runs = np.ones_like(runs)
        total_runs, edges, fanout = int(runs.sum()), int(degrees.sum()), hop.fanout
        takes_all = bool((fanout.counts < 0).any())
        if fanout.denominator:
            picks = edges * int(fanout.counts.max(initial=0)) // fanout.denominator + total_runs
        elif hop.rule.replace:
            picks = total_runs * max(fanout.most, 0) + edges * takes_all
        elif takes_all:
            picks = edges
        else:
            most = min(max(fanout.most, 0), int(degrees.max(initial=0)))
            picks = int(np.minimum(degrees, runs * most).sum())
        return Sizes(total_runs, picks)


class CudaBackend(CompiledBackend):
    def pick(self, frontier: Frontier, hop: Hop) -> Picks:
        self_check.require(self.topology.device, hop.rule.method)
        picks = self.draw(self.inputs(frontier, hop), hop, self._bound(frontier.on_host, hop))
        if not hop.fanout.pooled:
            return picks
        # Padding holds the last edge's id, so it stays last, and only the offsets need mending.
        typed = self._split_by_type(picks, frontier, hop)
        offsets = self.topology.device.xp.minimum(typed.offsets, picks.offsets[1:])
        return replace(typed, offsets=offsets)

    def draw(self, inputs: kernel.Inputs, hop: Hop, sizes: Sizes | None = None) -> Picks:
        """Without `sizes`, this waits for the GPU to count them, and the picks have no padding."""
        graph, device, xp = self.topology, self.topology.device, self.topology.device.xp
        rows, stream = len(inputs.frontier.ids), device.stream_pointer()
        batches = xp.empty((0, 2), np.int64) if hop.batches is None else device.put(hop.batches)
        job = runs.Job(
            inputs, batches, xp.empty(rows, np.int64), xp.zeros(1 + runs.PARTS, np.int64)
        )
        frame = Frame(job, device.put)
        runs.count_runs.launch(stream, rows, frame)
        xp.cumsum(job.run_ends, out=job.run_ends)
        count, picks = sizes or self._count(job, frame)

        self.require_room(count)
        dtypes = np.int64, np.uint16, np.int64, np.int64, np.int64
        items = runs.Items(*(xp.empty(count, dtype) for dtype in dtypes))
        drawn, types = self.allocate(picks, hop), len(hop.fanout.counts)
        offsets = xp.empty(max(len(batches), 1) * types + 1, np.int64)
        work = Frame(runs.Work(items, drawn, offsets, graph.num_edges - 1), device.put)
        runs.list_items.launch(stream, count, frame, work)
        order, takes = items.rows, items.takes  # with one type, the kernels read no order
        if types > 1:
            order = xp.argsort(items.groups, kind="stable")
            takes = takes.take(order)
        ends = xp.cumsum(takes)
        expand.PICK[hop.rule.method].launch(stream, count, frame, work, order, ends)
        expand.gather.launch(stream, max(picks, len(offsets)), frame, work, order, ends)
        return self.picks_of(drawn, offsets, hop)

    def number(self, known: Nodes, found: Nodes, found_types: Array) -> tuple[Nodes, Array]:
        return numbering.number(self.topology, known, found, found_types)

    def occurrences(self, nodes: Nodes) -> Array:
        return numbering.occurrences(self.topology, nodes)

    def fill_walks(self, walk: Walk, traces: Array, edge_ids: Array) -> None:
        device = self.topology.device
        self_check.require(device, "walks" if walk.factors is None else "node2vec")
        inputs, biases = self.walk_inputs(walk, traces, edge_ids)
        frames = [Frame(part, device.put) for part in (inputs, biases) if part is not None]
        walker = walks.plain if biases is None else walks.node2vec
        walker.launch(device.stream_pointer(), len(traces), *frames, device.put(walk.starts))

    def settle(self, layers: list[Layer]) -> list[Layer]:
        parts = [p for x in layers for p in (x.frontier, x.picks, x.reached) if p is not None]
        flat = to_host(self.topology.device.xp.concatenate([part.offsets for part in parts]))
        on_host = iter(np.split(flat, np.cumsum([len(part.offsets) for part in parts])))

        return [
            Layer(
                layer.frontier.trimmed(next(on_host)),
                layer.picks.trimmed(next(on_host)),
                layer.reached and layer.reached.trimmed(next(on_host)),
            )
            for layer in layers
        ]

    def sort_edges(
        self, edges: Snapshot, direction: str, types: Array, dtype: Any
    ) -> kernel.Adjacency:
        return build.sort_edges(edges, direction, types, dtype)

    def build_bytes(self, nodes: int, edges: int, id_bytes: int) -> int:
        return build.peak_bytes(nodes, edges, id_bytes)

    def directory(self, rule: Rule) -> Directory:
        return Directory.of(self.table(rule.direction, rule.values))

    def _bound(self, seeds: Nodes | None, hop: Hop) -> Sizes | None:
        """None where a bound could waste much memory, or be refused although the picks fit."""
        if seeds is None or is_cupy(seeds.ids):
            return None
        graph, counts = self.topology, hop.fanout.counts
        sizes = self.directory(hop.rule).sizes(seeds, graph.node_offsets, hop)
        if sizes.picks <= SMALL_BOUND:
            return sizes
        loose = hop.rule.latest is not None or counts.min() != counts.max()
        return None if loose or _ROOM_PER_PICK * sizes.picks > graph.device.free_bytes() else sizes

    def _count(self, job: runs.Job, frame: Frame) -> Sizes:
        most_runs = len(job.run_ends) * len(job.inputs.request.fanouts)
        stream = self.topology.device.stream_pointer()
        runs.count_picks.launch(stream, min(most_runs, _COUNTING_THREADS), frame)
        totals = to_host(job.totals).tolist()
        return Sizes(totals[0], sum(totals[1:]))
