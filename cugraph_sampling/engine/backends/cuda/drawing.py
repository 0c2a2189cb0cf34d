"""Queue the kernels of one hop, with one upload once its sizes are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cuda import expand, runs, tiles
from cugraph_sampling_kernels.cuda.frames import Frame

from ....core.devices import Array
from ...batch import Nodes, Picks
from ...rules import Hop
from ...snapshot import Snapshot
from ..compiled import needs_spare
from ..protocol import require_room
from .numbering import Numbering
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
    lengths = size, size, size, size * owned, sharing * types + 1
    if known is None:
        *columns, offsets = work.results(*lengths)
        numbering = None
    else:
        reached_lengths = Numbering.result_lengths(graph, known, size, owned)
        *columns, offsets, ids, owners, node_offsets = work.results(*lengths, *reached_lengths)
        labels, columns[1] = columns[1], work.empty(size)  # only their rows outlive the batch
        found = Nodes(columns[1], offsets, columns[3] if owned else None)
        found_types = graph.schema.ends(hop.rule.direction)[1]
        reached = Nodes(ids, node_offsets, owners if owned else None)
        numbering = Numbering(work, graph, known, found, found_types, reached, labels)
    spare = work.empty(kernel.SPARE * size * needs_spare(hop.rule, hop.fanout.most))
    drawn = kernel.Drawn._make([*columns, spare])

    items = runs.Items(
        rows=work.empty(count),
        groups=work.empty(count, np.uint16),
        starts=work.empty(count),
        degrees=work.empty(count),
        takes=work.empty(count),
    )
    tiled = _tiles(work, len(inputs.frontier.ids), sharing, types, count)
    drawing = work.frame(runs.Drawing(items, tiled, drawn, offsets, graph.num_edges - 1))
    put_in_order = _ordering(work, items, tiled, types)

    work.launch(runs.list_items, count, counting, drawing, work.put(run_ends))
    arguments = counting, drawing, *put_in_order()
    work.launch(expand.PICK[hop.rule.method], count, *arguments)
    picks = Picks(offsets, *drawn[:3], drawn.owners if owned else None)
    if numbering is None:
        work.launch(expand.gather, max(size, len(offsets)), *arguments)
        return picks, None
    work.launch(expand.gather_and_claim, numbering.threads, *arguments, numbering.frame)
    numbering.label()
    return picks.with_neighbors(labels), reached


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
