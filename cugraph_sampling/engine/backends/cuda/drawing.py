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
    runs: int
    picks: int  # exact, or an upper bound
    run_ends: Array  # the scan of the frontier rows' runs; on the host if the sizes are a bound


def draw(
    work: Workspace,
    graph: Snapshot,
    inputs: kernel.Inputs,
    hop: Hop,
    bound: Sizes | None,
    known: Nodes | None,
) -> tuple[Picks, Nodes | None]:
    """Pick one hop's edges, and number their neighbors behind the `known` nodes, if any are given.

    Without a `bound`, this waits for the GPU to count them, and the picks have no padding.
    """
    batches = work.put(_ONE_BATCH if hop.batches is None else hop.batches)
    job = runs.Counting(inputs, batches, work.zeros(0 if bound else 1 + runs.PARTS))
    counting = work.frame(job)
    count, size, run_ends = bound or _count(work, job, counting)
    require_room(work.device, max(size, count))

    types, sharing, owned = len(hop.fanout.counts), max(len(batches), 1), hop.rule.disjoint
    groups = sharing * types + 1
    for_picks, for_segments = [size, size, size, size * owned, groups], [groups, count, count + 1]
    for_nodes = [] if known is None else Relabeling.result_lengths(graph, known, size, owned)
    results = work.results(*for_picks, *for_segments, *for_nodes)
    rows, neighbors, edge_ids, pick_owners, offsets = results[:5]
    picks = Picks(offsets, rows, neighbors, edge_ids, pick_owners if owned else None)
    picks.segments = Segments(*results[5:8])
    relabeling = reached = None
    if known is not None:
        ids, owners, node_offsets = results[8:]
        reached = Nodes(ids, node_offsets, owners if owned else None)
        neighbors = work.empty(size)  # only their rows outlive the batch
        found, found_types = (
            Nodes(neighbors, offsets, picks.owners),
            graph.schema.ends(hop.rule.direction)[1],
        )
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
    drawing = work.frame(
        runs.Drawing(
            items,
            tiled,
            drawn,
            offsets,
            kernel.SegmentColumns(*picks.segments),
            graph.num_edges - 1,
        )
    )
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
    return picks, reached


def _count(work: Workspace, job: runs.Counting, counting: Frame) -> Sizes:
    rows = len(job.inputs.frontier.ids)
    run_ends = work.empty(rows)
    summing = work.plan_scan(run_ends)
    work.launch(runs.count_runs, rows, counting, run_ends)
    work.scan(summing)
    most_runs = rows * len(job.inputs.request.fanouts)
    work.launch(runs.count_picks, min(most_runs, _COUNTING_THREADS), counting, run_ends)
    (totals,) = work.read(job.totals)
    return Sizes(int(totals[0]), int(totals[1:].sum()), run_ends)


def _tiles(work: Workspace, rows: int, batches: int, types: int, count: int) -> tiles.Tiles:
    """They are left empty where one type needs no ordering, or where a sort is cheaper."""
    cells = tiles.count_cells(rows, batches, types)
    if types == 1 or cells > 2 * count + FEW_CELLS:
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
