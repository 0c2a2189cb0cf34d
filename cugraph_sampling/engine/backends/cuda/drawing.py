"""Queue the kernels of one hop, with one upload once its sizes are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cuda import expand, runs, tiles
from cugraph_sampling_kernels.cuda.frames import Frame

from ....core.devices import Array
from ...batch import Nodes, Picks, Segments
from ...rules import Hop
from ...snapshot import Snapshot
from ..compiled import needs_scratch
from ..protocol import require_room
from .relabeling import Relabeling
from .workspace import Workspace

_COUNTING_THREADS = 1 << 17
FEW_CELLS = 1 << 19  # this many cells of tiles are used however few runs they hold
_ONE_BATCH = np.empty((0, 2), np.int64)


class Sizes(NamedTuple):
    """The room that a hop's arrays have."""

    runs: int
    picks: int
    # The scan of the frontier rows' runs. Without it the sizes are a guess, and the GPU counts.
    run_ends: Array | None = None


class QueuedHop(NamedTuple):
    picks: Picks
    reached: Nodes | None
    totals: Array  # the true numbers of runs and picks, if the GPU counted them


def draw(
    work: Workspace,
    graph: Snapshot,
    inputs: kernel.Inputs,
    hop: Hop,
    sizes: Sizes | None,
    known: Nodes | None,
) -> QueuedHop:
    """Pick one hop's edges, and relabel their neighbors behind the `known` nodes, if any are given.

    Without `sizes`, this waits for the GPU to count, and the picks have no padding.
    """
    run_ends = sizes.run_ends if sizes else None
    batches = work.put(_ONE_BATCH if hop.batches is None else hop.batches)
    job = runs.Counting(inputs, batches, work.tally(2 if run_ends is None else 0))
    counting = work.frame(job)
    if run_ends is None:
        run_ends = _count(work, job, counting)
    count, size = sizes[:2] if sizes else work.read(job.totals)[0].tolist()
    require_room(work.device, max(size, count))

    types, sharing, owned = len(hop.fanout.counts), max(len(batches), 1), hop.rule.disjoint
    groups = sharing * types + 1
    most_nodes = 0 if known is None else Relabeling.most_nodes(graph, known, size, owned)
    rows, neighbors, edge_ids, pick_owners, segment_rows, indptr, ids, owners = work.results(
        size, size, size, size * owned, count, count + 1, most_nodes, most_nodes * owned
    )
    picks = Picks(work.tally(groups), rows, neighbors, edge_ids, pick_owners if owned else None)
    picks.segments = Segments(work.tally(groups), segment_rows, indptr)
    relabeling = reached = None
    if known is not None:
        reached = Nodes(ids, work.tally(len(known.offsets)), owners if owned else None)
        neighbors = work.empty(size)  # only their rows outlive the batch
        found = Nodes(neighbors, picks.offsets, picks.owners)
        found_types = graph.schema.ends(hop.rule.direction)[1]
        relabeling = Relabeling(work, graph, known, found, found_types, reached, picks.neighbors)
    scratch = work.empty(kernel.SCRATCH * size * needs_scratch(hop.rule, hop.fanout.most))
    drawn = kernel.Drawn(rows, neighbors, edge_ids, pick_owners, scratch)

    items = runs.Items(
        rows=work.empty(count),
        groups=work.empty(count, np.uint16),
        starts=work.empty(count),
        degrees=work.empty(count),
        takes=work.empty(count),
    )
    tiled = _tiles(work, len(inputs.frontier.ids), sharing, types, count)
    segments, last_edge = kernel.SegmentColumns(*picks.segments), graph.num_edges - 1
    drawing = work.frame(runs.Drawing(items, tiled, drawn, picks.offsets, segments, last_edge))
    put_in_order = _ordering(work, items, tiled, types)

    work.launch(runs.list_items, count, counting, drawing, work.put(run_ends))
    arguments = counting, drawing, *put_in_order()
    work.launch(expand.PICK[hop.rule.method], count, *arguments)
    threads = max(size, count + 1, groups)
    if relabeling is None:
        work.launch(expand.gather, threads, *arguments)
    else:
        threads = max(threads, relabeling.threads)
        work.launch(expand.gather_and_claim, threads, *arguments, relabeling.frame)
        relabeling.assign_rows()
    return QueuedHop(picks, reached, job.totals)


def _count(work: Workspace, job: runs.Counting, counting: Frame) -> Array:
    """Queue the kernels that write the totals, and return the scan of the rows' runs."""
    rows = len(job.inputs.frontier.ids)
    run_ends = work.empty(rows)
    summing = work.plan_scan(run_ends)
    work.launch(runs.count_runs, rows, counting, run_ends)
    work.scan(summing)
    most_runs = rows * len(job.inputs.request.fanouts)
    work.launch(runs.count_picks, min(most_runs, _COUNTING_THREADS), counting, run_ends)
    return run_ends


def needs_sort(rows: int, batches: int, types: int, count: int) -> bool:
    """Return whether a hop's `count` runs are so sparse that a sort is cheaper than tiles."""
    return types > 1 and tiles.count_cells(rows, batches, types) > 2 * count + FEW_CELLS


def _tiles(work: Workspace, rows: int, batches: int, types: int, count: int) -> tiles.Tiles:
    """They are left empty where one type needs no ordering, or where the runs are sorted."""
    cells = tiles.count_cells(rows, batches, types)
    if types == 1 or needs_sort(rows, batches, types, count):
        cells = count = 0
    return tiles.Tiles(
        sums=work.zeros(2 * cells),
        heads=work.zeros(cells),
        links=work.empty(count),
        cells=work.empty(count),
    )


def _ordering(
    work: Workspace, items: runs.Items, tiled: tiles.Tiles, types: int
) -> Callable[[], tuple[Array, Array]]:
    """Return the step that gives the kernels' `order` and `ends`, once the items are listed.

    With tiles, the pick has yet to write both. With one type, the kernels read no order.
    """
    ends = work.empty(len(items.rows))
    if len(tiled.heads):
        summing = work.plan_scan(tiled.sums)
    else:
        summing = work.plan_scan(items.takes if types == 1 else ends, ends)

    def put_in_order() -> tuple[Array, Array]:
        if types == 1 or len(tiled.heads):
            order = work.empty(len(ends) * (types > 1))
        else:
            with work.serving_cupy():
                order = work.xp.argsort(items.groups, kind="stable")
                items.takes.take(order, out=ends)
        work.scan(summing)
        return order, ends

    return put_in_order
