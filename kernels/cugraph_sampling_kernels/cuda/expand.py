"""Pick and gather one hop's edges.

`order` lists the items by group, and `ends` is the scan of their takes in that order. With
tiles, the kernel that picks writes both.
"""

from ..eligible import past_holes
from ..picks import takes_all
from ..portable import Array, Int, i64, per_item, u64
from ..records import EDGE, EDGE_BASE, NEIGHBOR, NEIGHBOR_BASE, OWN_TYPE, Request, Run
from ..rng import run_key
from ..search import count_at_most
from .blocks import whole_blocks
from .long_runs import BLOCK_RULES
from .relabel import add_size, entry, insert, size_of
from .runs import FIRST_SALT, KEY, Counting, Drawing, Items, is_padding, locate
from .runtime import Kernel, cuda
from .tiles import count_listed_picks, place


@per_item
def _item_at(job: Counting, order: Array, rank: Int) -> Int:
    """With one edge type the items are in order already, and there is no `order` to read."""
    return order[rank] if len(job.inputs.request.fanouts) > 1 else i64(rank)


@per_item
def _runs_before(job: Counting, items: Items, order: Array, group: Int) -> Int:
    low, high = i64(0), i64(len(items.groups))
    while low < high:
        middle = (low + high) >> 1
        if items.groups[_item_at(job, order, middle)] < group:
            low = middle + 1
        else:
            high = middle
    return low


@per_item
def _picks_before(ends: Array, rank: Int) -> Int:
    return ends[rank - 1] if rank else i64(0)


@per_item
def _write_offsets(job: Counting, work: Drawing, order: Array, ends: Array, group: Int) -> Int:
    """Write where a group's segments and picks start, and return the latter."""
    rank = _runs_before(job, work.items, order, group)
    work.segments.offsets[group] = rank
    work.offsets[group] = _picks_before(ends, rank)
    return _picks_before(ends, rank)


@per_item
def _row_in_its_type(job: Counting, items: Items, j: Int) -> Int:
    types, frontier = job.inputs.adjacency.types, job.inputs.frontier
    batch, t = i64(items.groups[j]) // len(types), i64(items.groups[j]) % len(types)
    return items.rows[j] - frontier.offsets[batch * len(frontier.skip) + types[t, OWN_TYPE]]


@per_item
def _write_segment(job: Counting, work: Drawing, order: Array, ends: Array, rank: Int) -> None:
    segments = work.segments
    if rank < len(segments.rows) and not is_padding(work, rank):
        segments.rows[rank] = _row_in_its_type(job, work.items, _item_at(job, order, rank))
    if rank < len(segments.indptr):
        segments.indptr[rank] = _picks_before(ends, rank)


@per_item
def _run_to_draw(
    job: Counting, work: Drawing, order: Array, ends: Array, i: Int
) -> tuple[Run, Int]:
    """Place run `i` in the output, and return it with its hop's key. It may take no draw."""
    items, tiles = work.items, work.tiles
    adjacency, frontier, request, _ = job.inputs
    if is_padding(work, i):  # it comes last, in the order of rows and of groups alike
        if len(tiles.heads):
            order[i], ends[i] = i, count_listed_picks(tiles)
        return _no_draw()
    if len(tiles.heads):
        j = i64(i)
        rank, at = place(tiles, items.takes, j)
        order[rank], ends[rank] = j, at + items.takes[j]
    else:
        j = _item_at(job, order, i)
        at = ends[i] - items.takes[j]
    row, degree, take = items.rows[j], items.degrees[j], items.takes[j]
    t = i64(items.groups[j]) % len(request.fanouts)
    if take == 0 or takes_all(request, t, degree, take):
        return _no_draw()
    batch, node = locate(adjacency, frontier, row)
    key, salt = i64(request.key), frontier.salts[row] if len(frontier.salts) else 0
    if len(job.batches):
        key, salt = job.batches[batch, KEY], salt - job.batches[batch, FIRST_SALT]
    return Run(run_key(key, node, t, salt), node, t, items.starts[j], degree, take, at), key


@per_item
def _no_draw() -> tuple[Run, Int]:
    zero = i64(0)
    return Run(u64(0), zero, zero, zero, zero, zero, zero), zero


def _picker(name: str) -> Kernel:
    rule = BLOCK_RULES[name]

    def pick(runs: Int, frame: Array, work: Array, order: Array, ends: Array) -> None:
        """A thread per run. All threads of a block call the rule, which may share a long run."""
        job, out = frame[0], work[0]
        adjacency, _, shared, limits = job.inputs
        for i in range(cuda.grid(1), whole_blocks(runs), cuda.gridsize(1)):
            run, key = _run_to_draw(job, out, order, ends, i) if i < runs else _no_draw()
            request = Request(shared.fanouts, shared.denominator, shared.replace, key)
            rule(adjacency, request, limits, run, out.drawn)

    pick.__name__ = pick.__qualname__ = f"pick_{name}"
    return Kernel(pick)


PICK = {name: _picker(name) for name in BLOCK_RULES}


@per_item
def _gather_edge(job: Counting, work: Drawing, order: Array, ends: Array, e: Int) -> Int:
    """Write pick `e`, and return its group, or -1 for padding."""
    items, drawn = work.items, work.drawn
    adjacency, frontier, request, limits = job.inputs
    types, entries, runs = adjacency.types, adjacency.entries, len(items.rows)
    if e >= len(drawn.rows):
        return i64(-1)
    rank = count_at_most(ends, 0, runs, e)
    if rank == runs:
        drawn.edge_ids[e] = work.filler
        return i64(-1)
    j = _item_at(job, order, rank)
    row, start, take, group = items.rows[j], items.starts[j], items.takes[j], i64(items.groups[j])
    t = group % len(types)
    if takes_all(request, t, items.degrees[j], take):
        position = past_holes(limits, start, start + e - (ends[rank] - take))
    else:
        position = drawn.edge_ids[e]
    drawn.rows[e] = _row_in_its_type(job, items, j)
    drawn.neighbors[e] = entries[position, NEIGHBOR] - types[t, NEIGHBOR_BASE]
    drawn.edge_ids[e] = entries[position, EDGE] - types[t, EDGE_BASE]
    if len(drawn.owners):
        drawn.owners[e] = frontier.owners[row]
    return group


@Kernel
def gather(count: Int, frame: Array, work: Array, order: Array, ends: Array) -> None:
    """A thread per edge, so that a hub taken whole is spread out, and per run and offset."""
    job, out = frame[0], work[0]
    for e in range(cuda.grid(1), count, cuda.gridsize(1)):
        if e < len(out.offsets):
            _write_offsets(job, out, order, ends, e)
        _write_segment(job, out, order, ends, e)
        _gather_edge(job, out, order, ends, e)


@Kernel
def gather_and_claim(
    count: Int, frame: Array, work: Array, order: Array, ends: Array, relabeling: Array
) -> None:
    """Do `gather` and `claim` in one launch. No thread reads an edge or offset of another."""
    job, out, table = frame[0], work[0], relabeling[0]
    known, border = len(table.known.ids), len(table.known.offsets) - 1
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        size = i64(0)
        if i < border:
            size = size_of(table, i)
        elif i <= len(table.groups):
            before = _write_offsets(job, out, order, ends, i - border)
            size = _picks_before(ends, _runs_before(job, out.items, order, i - border + 1)) - before
        add_size(table, i, size)
        _write_segment(job, out, order, ends, i)
        if i < known:
            group, _, node, owner = entry(table, i)
        else:
            group = _gather_edge(job, out, order, ends, i - known)
            if group < 0:
                continue
            group, node = border + group, out.drawn.neighbors[i - known]
            owner = out.drawn.owners[i - known] if len(out.drawn.owners) else i64(0)
        if group >= 0:
            insert(table, i, group, node, owner)
