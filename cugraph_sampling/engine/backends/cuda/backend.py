"""The backend that runs Numba CUDA kernels on CuPy memory, and waits for the GPU once per hop."""

from typing import Any, NamedTuple

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cuda import expand, runs, walks
from cugraph_sampling_kernels.cuda.frames import Frame
from cugraph_sampling_kernels.records import RUN_START

from ....core.devices import Array, device_of, is_cupy, to_host
from ....core.grouping import spread
from ...batch import Layer, Nodes, Picks
from ...rules import EdgeValues, Frontier, Hop, Rule, Walk
from ..compiled import CompiledBackend, needs_spare
from ..protocol import require_room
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
        graph, rule, fanout = self.snapshot, hop.rule, hop.fanout
        table, counts = self.table_for(rule), graph.device.put(fanout.counts)
        inputs = kernel.Inputs(
            self.pooled_adjacency(table, rule) if fanout.pooled else table.adjacency,
            self.kernel_frontier(frontier),
            kernel.Request(counts, fanout.denominator, rule.replace, np.uint64(hop.key)),
            rule.limits or table.limits(graph, rule),
        )
        picks = self._draw(inputs, hop, self._bound(frontier.on_host, hop))
        if not fanout.pooled:
            return picks
        # Padding holds the last edge's id, so it stays last, and only the offsets need mending.
        typed = table.split_by_type(graph, picks, frontier.nodes, checks=False)
        return typed.part(slice(None), graph.device.xp.minimum(typed.offsets, picks.offsets[1:]))

    def _draw(self, inputs: kernel.Inputs, hop: Hop, sizes: Sizes | None) -> Picks:
        """Without `sizes`, this waits for the GPU to count them, and the picks have no padding."""
        graph, device, xp = self.snapshot, self.snapshot.device, self.snapshot.device.xp
        rows, stream = len(inputs.frontier.ids), device.stream_pointer()
        batches = xp.empty((0, 2), np.int64) if hop.batches is None else device.put(hop.batches)
        job = runs.Counting(
            inputs, batches, xp.empty(rows, np.int64), xp.zeros(1 + runs.PARTS, np.int64)
        )
        frame = Frame(job, device.put)
        runs.count_runs.launch(stream, rows, frame)
        xp.cumsum(job.run_ends, out=job.run_ends)
        count, picks = sizes or self._count(job, frame)

        require_room(device, max(picks, count))
        dtypes = np.int64, np.uint16, np.int64, np.int64, np.int64
        items = runs.Items(*(xp.empty(count, dtype) for dtype in dtypes))
        owned, spare = hop.rule.disjoint, needs_spare(hop.rule, hop.fanout.most)
        drawn = kernel.Drawn(
            *map(self.empty, (picks, picks, picks, picks * owned, kernel.SPARE * picks * spare))
        )
        types = len(hop.fanout.counts)
        offsets = xp.empty(max(len(batches), 1) * types + 1, np.int64)
        work = Frame(runs.Drawing(items, drawn, offsets, graph.num_edges - 1), device.put)
        runs.list_items.launch(stream, count, frame, work)
        order, takes = items.rows, items.takes  # with one type, the kernels read no order
        if types > 1:
            order = xp.argsort(items.groups, kind="stable")
            takes = takes.take(order)
        ends = xp.cumsum(takes)
        expand.PICK[hop.rule.method].launch(stream, count, frame, work, order, ends)
        expand.gather.launch(stream, max(picks, len(offsets)), frame, work, order, ends)
        return Picks(offsets, *drawn[:3], drawn.owners if owned else None)

    def number(self, known: Nodes, found: Nodes, found_types: Array) -> tuple[Nodes, Array]:
        return numbering.number(self.snapshot, known, found, found_types)

    def occurrences(self, nodes: Nodes) -> Array:
        return numbering.occurrences(self.snapshot, nodes)

    def fill_walks(self, walk: Walk, traces: Array, edge_ids: Array) -> None:
        device = self.snapshot.device
        inputs, biases = self.walk_inputs(walk, traces, edge_ids)
        frames = [Frame(part, device.put) for part in (inputs, biases) if part is not None]
        walker = walks.plain if biases is None else walks.node2vec
        walker.launch(device.stream_pointer(), len(traces), *frames, device.put(walk.starts))

    def settle(self, layers: list[Layer]) -> list[Layer]:
        parts = [p for x in layers for p in (x.frontier, x.picks, x.reached) if p is not None]
        flat = to_host(self.snapshot.device.xp.concatenate([part.offsets for part in parts]))
        on_host = iter(np.split(flat, np.cumsum([len(part.offsets) for part in parts])))

        return [
            Layer(
                layer.frontier.trimmed(next(on_host)),
                layer.picks.trimmed(next(on_host)),
                layer.reached and layer.reached.trimmed(next(on_host)),
            )
            for layer in layers
        ]

    def sort_edges(self, direction: str, types: Array, dtype: Any) -> kernel.Adjacency:
        return build.sort_edges(self.snapshot, direction, types, dtype)

    def update_runs(self, table: Table, values: EdgeValues, runs: Array) -> None:
        build.update_runs(self.snapshot, table, values, runs)

    def build_bytes(self, id_bytes: int) -> int:
        return build.peak_bytes(self.snapshot.num_nodes, self.snapshot.num_edges, id_bytes)

    def directory(self, rule: Rule) -> Directory:
        return Directory.of(self.table(rule.direction, rule.values))

    def _bound(self, seeds: Nodes | None, hop: Hop) -> Sizes | None:
        """None where a bound could waste much memory, or be refused although the picks fit."""
        if seeds is None or is_cupy(seeds.ids):
            return None
        graph, counts = self.snapshot, hop.fanout.counts
        sizes = self.directory(hop.rule).sizes(seeds, graph.node_offsets, hop)
        if sizes.picks <= SMALL_BOUND:
            return sizes
        loose = hop.rule.latest is not None or counts.min() != counts.max()
        return None if loose or _ROOM_PER_PICK * sizes.picks > graph.device.free_bytes() else sizes

    def _count(self, job: runs.Counting, frame: Frame) -> Sizes:
        most_runs = len(job.run_ends) * len(job.inputs.request.fanouts)
        stream = self.snapshot.device.stream_pointer()
        runs.count_picks.launch(stream, min(most_runs, _COUNTING_THREADS), frame)
        totals = to_host(job.totals).tolist()
        return Sizes(totals[0], sum(totals[1:]))
