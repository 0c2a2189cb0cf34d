"""The backend that runs Numba CUDA kernels on CuPy memory, and waits for the GPU once per hop."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cuda import walks
from cugraph_sampling_kernels.cuda.frames import Frame
from cugraph_sampling_kernels.records import RUN_START

from ....core.devices import Array, device_of, is_cupy, to_host
from ....core.grouping import spread
from ....core.sharing import Cache
from ...batch import Layer, Nodes, Picks
from ...growth import Growth
from ...rules import EdgeValues, Frontier, Hop, Rule, Walk
from ...snapshot import Snapshot
from ..compiled import CompiledBackend
from ..tables import EntryTable
from . import build, merge, numbering
from .drawing import Sizes, draw

SMALL_BOUND = 1 << 20  # picks whose memory does not matter
_ROOM_PER_PICK = 256  # bytes; a bound may claim a quarter of the free memory


class Directory(NamedTuple):
    """Each node's first run and first entry, on the host."""

    first_runs: Array
    first_entries: Array

    @staticmethod
    def of(table: EntryTable) -> "Directory":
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
        return Sizes(total_runs, picks, runs.cumsum())


class CudaBackend(CompiledBackend):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self._fanouts = Cache()

    def pick(self, frontier: Frontier, hop: Hop) -> Picks:
        graph, picks = self.snapshot, self._draw(frontier, hop, None)[0]
        if not hop.fanout.pooled:
            return picks
        # Padding holds the last edge's id, so it stays last, and only the offsets need mending.
        typed = self.table_for(hop.rule).split_by_type(graph, picks, frontier.nodes, checks=False)
        return typed.part(slice(None), graph.device.xp.minimum(typed.offsets, picks.offsets[1:]))

    def pick_and_number(self, frontier: Frontier, hop: Hop) -> tuple[Picks, Nodes]:
        if hop.fanout.pooled:  # its picks are split by type before they are numbered
            return super().pick_and_number(frontier, hop)
        picks, reached = self._draw(frontier, hop, frontier.nodes)
        assert reached is not None
        return picks, reached

    def _draw(
        self, frontier: Frontier, hop: Hop, known: Nodes | None
    ) -> tuple[Picks, Nodes | None]:
        graph, rule, fanout = self.snapshot, hop.rule, hop.fanout
        table, upload = self.table_for(rule), partial(graph.device.put, fanout.counts)
        counts = graph.derived(fanout.counts.tobytes(), upload, self._fanouts)
        inputs = kernel.Inputs(
            self.pooled_adjacency(table, rule) if fanout.pooled else table.adjacency,
            self.kernel_frontier(frontier),
            kernel.Request(counts, fanout.denominator, rule.replace, np.uint64(hop.key)),
            rule.limits or table.limits(graph, rule),
        )
        return draw(graph, inputs, hop, self._bound(frontier.on_host, hop), known)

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

    def merge_table(
        self, growth: Growth, old: EntryTable, added: kernel.Adjacency, dtype: Any
    ) -> tuple[EntryTable, Array]:
        return merge.merge_table(growth, old, added, dtype)

    def update_runs(self, table: EntryTable, values: EdgeValues, runs: Array) -> None:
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
