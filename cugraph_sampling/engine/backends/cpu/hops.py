"""Call the kernel that runs a batch's hops, and view what it wrote as layers."""

from collections.abc import Hashable, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import DTypeLike

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cpu.columns import repeat_by_runs
from cugraph_sampling_kernels.cpu.hop import hops

from ....core import memory, threads
from ....core.devices import HOST, Array
from ....core.errors import TooLargeError
from ...batch import Layer, Nodes, Picks, Segments
from ...fanout import HopFanout
from ...rules import NextFrontier, Rule
from ...snapshot import Snapshot
from ..compiled import may_scan, needs_scratch
from ..protocol import require_room
from . import workspace

PICKS_PER_THREAD = 20_000  # below this, waking a helper costs more than it saves
_MOST_HELPERS = 3  # relabeling is serial, and three helpers keep it fed
_LEAST_SIZES = 8192, 8192, 1024, 0  # as the first cells of `Job.state`
# What earlier batches needed, to spare later ones a second try.
Sizes = dict[Hashable, Sequence[int]]


# These are twice as quick as the classes' own constructors.
_job, _segments = partial(tuple.__new__, hops.Job), partial(tuple.__new__, Segments)


class SegmentedPicks(Picks):
    """Picks as the CPU writes them: segments in place of rows, and 32-bit ids if they fit."""

    def __init__(
        self, offsets: Array, segments: Segments, neighbors: Array, edge_ids: Array
    ) -> None:
        self.offsets, self.segments, self.owners = offsets, segments, None
        self.stored_neighbors, self.stored_edge_ids = neighbors, edge_ids

    def __reduce__(self) -> tuple[type, tuple[Array, ...]]:
        return Picks, (self.offsets, self.rows, self.neighbors, self.edge_ids)

    @cached_property
    def rows(self) -> Array:  # type: ignore[override]
        return self.per_pick(self.segments.rows)

    @cached_property
    def neighbors(self) -> Array:  # type: ignore[override]
        return memory.int64_copy(self.stored_neighbors)

    @cached_property
    def edge_ids(self) -> Array:  # type: ignore[override]
        return memory.int64_copy(self.stored_edge_ids)

    def per_pick(self, per_segment: Array) -> Array:
        repeat_by_runs(
            per_segment, self.segments.indptr, out := memory.empty(len(self.stored_neighbors))
        )
        return out

    def ends_of(self, edge_type: int) -> tuple[Array, Array]:
        offsets, rows, indptr = self.segments
        first, stop = offsets[edge_type : edge_type + 2].tolist()
        neighbors = memory.int64_copy(self.stored_neighbors[indptr[first] : indptr[stop]])
        out = memory.empty(len(neighbors))
        repeat_by_runs(rows[first:stop], indptr[first : stop + 1], out)
        return neighbors, out

    def with_neighbors(self, neighbors: Array) -> Picks:
        picks = SegmentedPicks(self.offsets, self.segments, neighbors, self.stored_edge_ids)
        picks.neighbors, picks.owners = neighbors, self.owners
        return picks


class HopKernel:
    """The kernel for some hops under one rule, with the arguments that never change."""

    def __init__(
        self,
        graph: Snapshot,
        fanouts: Sequence[HopFanout],
        rule: Rule,
        next_frontier: NextFrontier,
        sizes: Sizes,
    ) -> None:
        self._graph, self._run, self._sizes = graph, hops.hop_runner(rule.method), sizes
        self._most = max(fanout.most for fanout in fanouts)
        fields = (
            np.stack([fanout.counts for fanout in fanouts]),
            np.array([fanout.denominator for fanout in fanouts], np.int64),
            bool(rule.replace),
            needs_scratch(rule, self._most),
            may_scan(rule),
            next_frontier in (NextFrontier.ALL_NODES, NextFrontier.NEW_NODES),
            next_frontier is NextFrontier.NEW_NODES,
        )
        self._settings = hops.HopSettings(*fields, False), hops.HopSettings(*fields, True)

    def run(
        self,
        adjacency: kernel.Adjacency,
        limits: kernel.Limits,
        nodes: Nodes,
        seeds: kernel.FrontierColumns,
        key: int,
        derives_keys: bool,
    ) -> list[Layer]:
        settings, dtype = self._settings[derives_keys], adjacency.entries.dtype
        count, kind = len(settings.fanouts), (self._most, len(seeds.ids).bit_length())
        id_arena, row_arena, rows, scratch = self._sizes.get(kind, _LEAST_SIZES)
        own, signed_key = workspace.take(), key - (key >> 63 << 64)
        while True:
            work = own.work(self._graph, dtype, rows, scratch, row_arena)
            size = hops.state_size(count, settings.scans, id_arena, len(work.nodes))
            state = np.zeros(size, np.int64)
            empty = np.empty if (is_small := id_arena < 2 * PICKS_PER_THREAD) else memory.empty
            arenas = empty(id_arena, dtype), empty(row_arena, np.int64)
            job = _job((adjacency, limits, settings, work, seeds, signed_key, state, *arenas))
            status = self._run(job, hops.ALONE) if is_small else self._run_with_helpers(job)
            while status == hops.PAUSED:
                status = self._run(job, hops.ALONE)
            cells = state[: hops.LAYOUT + hops.LAYOUT_COLUMNS * (count + 1)].tolist()
            if status == hops.DONE:
                break
            if status == hops.FAULTY:
                raise self._graph.source.damage()
            id_arena, row_arena, rows, scratch = _grown(
                (id_arena, row_arena, rows, scratch), cells, dtype
            )
        workspace.idle.append(own)
        # Sizes follow the largest recent batch, and sink slowly.
        self._sizes[kind] = (
            max(cells[0] + (cells[0] >> 3), id_arena - (id_arena >> 5), _LEAST_SIZES[0]),
            max(cells[1] + (cells[1] >> 3), row_arena - (row_arena >> 5), _LEAST_SIZES[1]),
            cells[2],
            cells[3],
        )
        return _layers(job, cells, nodes)

    def _run_with_helpers(self, job: hops.Job) -> int:
        def join_in() -> None:
            try:
                self._run(job, hops.HELPER)
            except BaseException:
                hops.abandon(job)
                raise

        wanted = min(len(job.id_arena) // (2 * PICKS_PER_THREAD), threads.get_num_threads() - 1)
        wanted = min(wanted, _MOST_HELPERS) if job.settings.relabels else wanted
        helpers = [threads.submit(join_in) for _ in range(wanted)]
        try:
            status = hops.PAUSED
            while status == hops.PAUSED:
                status = self._run(job, hops.LEAD if helpers else hops.ALONE)
        finally:
            hops.abandon(job)
        for helper in helpers if status == hops.FAULTY else ():
            helper.result()
        return status


def _grown(sizes: Sequence[int], needed: Sequence[int], dtype: DTypeLike) -> list[int]:
    """Return sizes that hold what a batch has needed so far, or refuse the batch."""
    picks = needed[hops.LAYOUT + hops.PICKS :: hops.LAYOUT_COLUMNS]
    require_room(HOST, max(*picks, needed[hops.WORK]))
    if needed[hops.WORK] >= np.iinfo(dtype).max:
        raise TooLargeError(f"A hop of {needed[hops.WORK]:,} runs is too many. Use fewer seeds.")
    HOST.require(16 * sum(needed[:2]), "The hops so far", "Use fewer seeds or fewer hops.")
    pairs = zip(sizes, needed, strict=False)
    return [size if need < size else max(need + need // 8 + 1, 2 * size) for size, need in pairs]


def _layers(job: hops.Job, cells: list[int], frontier: Nodes) -> list[Layer]:
    # A batch keeps its arenas alive, so one that is mostly empty is copied.
    id_arena, row_arena, layers = job.id_arena, job.row_arena, []
    if 4 * cells[hops.ID_ARENA] < len(id_arena):
        id_arena = id_arena[: cells[hops.ID_ARENA]].copy()
    if 4 * cells[hops.ROW_ARENA] < len(row_arena):
        row_arena = row_arena[: cells[hops.ROW_ARENA]].copy()
    groups, types = job.settings.fanouts.shape[1] + 1, len(job.seeds.offsets)
    first, reached = hops.LAYOUT + hops.LAYOUT_COLUMNS, None
    for at in range(first, first + hops.LAYOUT_COLUMNS * cells[hops.HOP], hops.LAYOUT_COLUMNS):
        by_edge, by_run, by_node, rows, starts, ids, runs, edges, picks = cells[at : at + 9]
        listed = row_arena[by_run : by_run + groups], row_arena[rows : rows + runs]
        drawn = SegmentedPicks(
            row_arena[by_edge : by_edge + groups],
            _segments((*listed, row_arena[starts : starts + runs + 1])),
            id_arena[edges : edges + picks],
            id_arena[edges + picks : edges + 2 * picks],
        )
        if job.settings.relabels:
            offsets = row_arena[by_node : by_node + types]
            reached = Nodes(row_arena[ids : ids + offsets.item(-1)], offsets)
        layers.append(Layer(frontier, drawn, reached))
        frontier = reached or frontier
    return layers + layers[-1:] * (len(job.settings.fanouts) - len(layers))  # nothing was left
