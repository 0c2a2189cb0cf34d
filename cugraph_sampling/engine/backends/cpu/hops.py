"""Call the kernel that runs a batch's hops, and view what it wrote as layers."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cpu.columns import repeat_by_runs
from cugraph_sampling_kernels.cpu.hop import hops

from ....core import memory, threads
from ....core.devices import HOST, Array
from ....core.errors import TooLargeError
from ...batch import Layer, Nodes, Picks, Runs
from ...fanout import HopFanout
from ...rules import Onward, Rule
from ...snapshot import Snapshot
from ..compiled import needs_spare
from ..protocol import require_room
from . import scratch

PICKS_PER_THREAD = 20_000  # below this, waking a helper costs more than it saves
_MOST_HELPERS = 3  # numbering is serial, and three helpers keep it fed
_LEAST_SIZES = 8192, 8192, 1024, 0  # as the first cells of `Job.state`
Sizes = dict[Any, Sequence[int]]  # what earlier batches needed, to spare later ones a second try


# These are twice as quick as the classes' own constructors.
_job, _runs = partial(tuple.__new__, hops.Job), partial(tuple.__new__, Runs)


class RunPicks(Picks):
    """Picks as the CPU writes them: runs, and ids of 32 bits where those suffice."""

    runs: Runs

    def __init__(self, offsets: Array, runs: Runs, neighbors: Array, edge_ids: Array) -> None:
        self.offsets, self.runs, self.owners = offsets, runs, None
        self.stored_neighbors, self.stored_edge_ids = neighbors, edge_ids

    def __reduce__(self) -> tuple[type, tuple[Array, ...]]:
        return Picks, (self.offsets, self.rows, self.neighbors, self.edge_ids)

    @cached_property
    def rows(self) -> Array:
        return self.per_pick(self.runs.rows)

    @cached_property
    def neighbors(self) -> Array:
        return memory.int64_copy(self.stored_neighbors)

    @cached_property
    def edge_ids(self) -> Array:
        return memory.int64_copy(self.stored_edge_ids)

    def per_pick(self, per_run: Array) -> Array:
        repeat_by_runs(per_run, self.runs.starts, out := memory.empty(len(self.stored_neighbors)))
        return out

    def ends_of(self, edge_type: int) -> tuple[Array, Array]:
        offsets, rows, starts = self.runs
        first, stop = offsets[edge_type : edge_type + 2].tolist()
        neighbors = memory.int64_copy(self.stored_neighbors[starts[first] : starts[stop]])
        out = memory.empty(len(neighbors))
        repeat_by_runs(rows[first:stop], starts[first : stop + 1], out)
        return neighbors, out

    def with_neighbors(self, neighbors: Array) -> Picks:
        picks = RunPicks(self.offsets, self.runs, neighbors, self.stored_edge_ids)
        picks.neighbors, picks.owners = neighbors, self.owners
        return picks


class HopKernel:
    """The kernel for some hops under one rule, with the arguments that never change."""

    def __init__(
        self,
        graph: Snapshot,
        fanouts: Sequence[HopFanout],
        rule: Rule,
        onward: Onward,
        sizes: Sizes,
    ) -> None:
        self._graph, self._run, self._sizes = graph, hops.hop_runner(rule.method), sizes
        self._most = max(fanout.most for fanout in fanouts)
        fields = (
            np.stack([fanout.counts for fanout in fanouts]),
            np.array([fanout.denominator for fanout in fanouts], np.int64),
            bool(rule.replace),
            needs_spare(rule, self._most),
            onward in (Onward.ALL_NODES, Onward.NEW_NODES),
            onward is Onward.NEW_NODES,
        )
        self._courses = hops.Course(*fields, False), hops.Course(*fields, True)

    def run(
        self,
        adjacency: kernel.Adjacency,
        limits: kernel.Limits,
        nodes: Nodes,
        seeds: kernel.FrontierColumns,
        key: int,
        derives_keys: bool,
    ) -> list[Layer]:
        course, dtype = self._courses[derives_keys], adjacency.entries.dtype
        count, kind = len(course.fanouts), (self._most, len(seeds.ids).bit_length())
        narrow, wide, rows, spare = self._sizes.get(kind, _LEAST_SIZES)
        own, signed_key = scratch.take(), key - (key >> 63 << 64)
        while True:
            work = own.work(self._graph, dtype, rows, spare, wide)
            state = np.zeros(hops.state_size(count, narrow, len(work.nodes)), np.int64)
            empty = np.empty if (is_small := narrow < 2 * PICKS_PER_THREAD) else memory.empty
            arenas = empty(narrow, dtype), empty(wide, np.int64)
            job = _job((adjacency, limits, course, work, seeds, signed_key, state, *arenas))
            status = self._run(job, hops.ALONE) if is_small else self._run_with_helpers(job)
            cells = state[: hops.LAYOUT + hops.LAYOUT_COLUMNS * (count + 1)].tolist()
            if status == hops.DONE:
                break
            if status == hops.FAULTY:
                raise self._graph.damage()
            narrow, wide, rows, spare = _grown((narrow, wide, rows, spare), cells, dtype)
        scratch.idle.append(own)
        # Sizes follow the largest recent batch, and sink slowly.
        self._sizes[kind] = (
            max(cells[0] + (cells[0] >> 3), narrow - (narrow >> 5), _LEAST_SIZES[0]),
            max(cells[1] + (cells[1] >> 3), wide - (wide >> 5), _LEAST_SIZES[1]),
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

        wanted = min(len(job.narrow) // (2 * PICKS_PER_THREAD), threads.get_num_threads() - 1)
        wanted = min(wanted, _MOST_HELPERS) if job.course.numbers else wanted
        helpers = [threads.submit(join_in) for _ in range(wanted)]
        try:
            status = self._run(job, hops.LEAD if helpers else hops.ALONE)
        finally:
            hops.abandon(job)
        for helper in helpers if status == hops.FAULTY else ():
            helper.result()
        return status


def _grown(sizes: Sequence[int], needed: Sequence[int], dtype: Any) -> list[int]:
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
    narrow, wide, layers = job.narrow, job.wide, []
    if 4 * cells[hops.NARROW] < len(narrow):
        narrow = narrow[: cells[hops.NARROW]].copy()
    if 4 * cells[hops.WIDE] < len(wide):
        wide = wide[: cells[hops.WIDE]].copy()
    groups, types = job.course.fanouts.shape[1] + 1, len(job.seeds.offsets)
    first, reached = hops.LAYOUT + hops.LAYOUT_COLUMNS, None
    for at in range(first, first + hops.LAYOUT_COLUMNS * cells[hops.HOP], hops.LAYOUT_COLUMNS):
        by_edge, by_run, by_node, rows, starts, ids, runs, edges, picks = cells[at : at + 9]
        listed = wide[by_run : by_run + groups], wide[rows : rows + runs]
        drawn = RunPicks(
            wide[by_edge : by_edge + groups],
            _runs((*listed, wide[starts : starts + runs + 1])),
            narrow[edges : edges + picks],
            narrow[edges + picks : edges + 2 * picks],
        )
        if job.course.numbers:
            offsets = wide[by_node : by_node + types]
            reached = Nodes(wide[ids : ids + offsets.item(-1)], offsets)
        layers.append(Layer(frontier, drawn, reached))
        frontier = reached or frontier
    return layers + layers[-1:] * (len(job.course.fanouts) - len(layers))  # nothing was left
