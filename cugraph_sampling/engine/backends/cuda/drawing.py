"""Queue the kernels of one hop, with one fill and one upload once its sizes are known."""

from typing import NamedTuple

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cuda import expand, runs, tiles
from cugraph_sampling_kernels.cuda.frames import Frame

from ....core.devices import Array, Device, to_host
from ...batch import Nodes, Picks
from ...rules import Hop
from ...snapshot import Snapshot
from ..compiled import needs_spare
from ..protocol import require_room
from . import numbering

_COUNTING_THREADS = 1 << 17
FEW_CELLS = 1 << 19  # this many cells of tiles are used however few runs they hold
_NO_WORDS = np.empty(0, np.int64)


class Sizes(NamedTuple):
    runs: int
    picks: int  # exact, or an upper bound
    run_ends: Array  # the scan of the frontier rows' runs; on the host if the sizes are a bound


def draw(
    graph: Snapshot, inputs: kernel.Inputs, hop: Hop, bound: Sizes | None, known: Nodes | None
) -> tuple[Picks, Nodes | None]:
    """Pick one hop's edges, and number their neighbors behind the `known` nodes, if any are given.

    Without a `bound`, this waits for the GPU to count them, and the picks have no padding.
    """
    device, xp, stream = graph.device, graph.device.xp, graph.device.stream_pointer()
    batches = xp.empty((0, 2), np.int64) if hop.batches is None else device.put(hop.batches)
    job = runs.Counting(inputs, batches, xp.empty(0 if bound else 1 + runs.PARTS, np.int64))
    frame = Frame(job, device.put)
    count, size, run_ends = bound or _count(device, job, frame)
    require_room(device, max(size, count))

    types, sharing = len(hop.fanout.counts), max(len(batches), 1)
    cells = tiles.count_cells(len(inputs.frontier.ids), sharing, types)
    if types == 1 or cells > 2 * count + FEW_CELLS:
        cells = 0
    owned, spare = hop.rule.disjoint, needs_spare(hop.rule, hop.fanout.most)
    lengths = size, size, size, size * owned, kernel.SPARE * size * spare
    drawn = kernel.Drawn(*(xp.empty(length, np.int64) for length in lengths))
    offsets = xp.empty(sharing * types + 1, np.int64)
    picks = Picks(offsets, *drawn[:3], drawn.owners if owned else None)
    if known is None:
        table, zeros = None, xp.zeros(3 * cells, np.int64)
    else:
        found = Nodes(picks.neighbors, offsets, picks.owners)
        found_types = graph.schema.ends(hop.rule.direction)[1]
        table, zeros = numbering.prepare(graph, known, found, found_types, 3 * cells)

    dtypes = np.int64, np.uint16, np.int64, np.int64, np.int64
    items = runs.Items(*(xp.empty(count, dtype) for dtype in dtypes))
    lists = (xp.empty(count if cells else 0, np.int64) for _ in range(2))
    tiled = tiles.Tiles(zeros[cells:], zeros[:cells], *lists)
    work = Frame(runs.Drawing(items, tiled, drawn, offsets, graph.num_edges - 1), device.put)
    naming = [] if table is None else [Frame(table, device.put)]
    if bound:
        run_ends = Frame.send([frame, work, *naming], run_ends)
    else:
        Frame.send([work, *naming], _NO_WORDS)

    runs.list_items.launch(stream, count, frame, work, run_ends)
    arguments = frame, work, *_ordering(device, items, tiled, types)
    expand.PICK[hop.rule.method].launch(stream, count, *arguments)
    if table is None:
        expand.gather.launch(stream, max(size, len(offsets)), *arguments)
        return picks, None
    expand.gather_and_claim.launch(stream, numbering.threads(table), *arguments, *naming)
    reached, rows = numbering.finish(graph, table, naming[0], owned)
    return picks.with_neighbors(rows), reached


def _count(device: Device, job: runs.Counting, frame: Frame) -> Sizes:
    rows, stream = len(job.inputs.frontier.ids), device.stream_pointer()
    run_ends = device.xp.empty(rows, np.int64)
    runs.count_runs.launch(stream, max(rows, len(job.totals)), frame, run_ends)
    device.xp.cumsum(run_ends, out=run_ends)
    most_runs = rows * len(job.inputs.request.fanouts)
    runs.count_picks.launch(stream, min(most_runs, _COUNTING_THREADS), frame, run_ends)
    totals = to_host(job.totals).tolist()
    return Sizes(totals[0], sum(totals[1:]), run_ends)


def _ordering(
    device: Device, items: runs.Items, tiled: tiles.Tiles, types: int
) -> tuple[Array, Array]:
    """Return the kernels' `order` and `ends`. With tiles, the pick has yet to write them."""
    xp = device.xp
    if len(tiled.heads):
        xp.cumsum(tiled.sums, out=tiled.sums)
        return xp.empty(len(items.rows), np.int64), xp.empty(len(items.rows), np.int64)
    if types == 1:
        return items.rows, xp.cumsum(items.takes)  # the kernels read no order
    order = xp.argsort(items.groups, kind="stable")
    return order, xp.cumsum(items.takes.take(order))
