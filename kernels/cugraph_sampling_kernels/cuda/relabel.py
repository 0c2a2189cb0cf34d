"""Relabel nodes in the order of first appearance, through a hash table that lives for one hop.

The *entries* are the known nodes, then the found ones, and a node's first entry wins its slot.
An entry's *place* is its index once every found group stands behind the known group that it
joins. A scan over the winners, by place, gives the rows that a sequential pass would.
The groups' sizes are summed in a Fenwick tree, which needs no launch of its own.
"""

from typing import NamedTuple

from ..portable import Array, Int, i64, per_item
from ..search import group_of
from .hashing import add_key
from .runtime import Kernel, cuda

# Columns of `HashRelabeling.groups`: what makes an id a key, the group's rank by place, and the
# rank of the known group that it joins.
BASE, RANK, JOINS = 0, 1, 2


class NodeColumns(NamedTuple):
    ids: Array
    owners: Array  # empty unless each seed has a private subgraph
    offsets: Array


class HashRelabeling(NamedTuple):
    known: NodeColumns
    found: NodeColumns
    groups: Array  # a row for each known group, then for each found one
    span: Int  # the keys of one owner
    # These three start as zeros.
    keys: Array  # a hash set
    first: Array  # per slot, the first entry that holds its key, less the number of entries
    sizes: Array  # the Fenwick tree of the groups' sizes, by rank
    slots: Array  # per entry
    places: Array  # per entry
    row_ends: Array  # by place, whether the entry opens a row; then the scan of that
    reached: NodeColumns
    rows: Array  # of each found node


@per_item
def _member(nodes: NodeColumns, i: Int, first_group: Int) -> tuple[Int, Int, Int, Int]:
    group = group_of(nodes.offsets, i)
    if group == len(nodes.offsets) - 1:
        return i64(-1), i64(0), i64(0), i64(0)
    owner = nodes.owners[i] if len(nodes.owners) else i64(0)
    return first_group + group, i - nodes.offsets[group], nodes.ids[i], owner


@per_item
def entry(job: HashRelabeling, i: Int) -> tuple[Int, Int, Int, Int]:
    """Entry `i`'s group (-1 for padding), its index in that, its id and its owner."""
    known = len(job.known.ids)
    if i < known:
        return _member(job.known, i, 0)
    return _member(job.found, i - known, len(job.known.offsets) - 1)


@per_item
def size_of(job: HashRelabeling, group: Int) -> Int:
    border = len(job.known.offsets) - 1
    if group < border:
        return job.known.offsets[group + 1] - job.known.offsets[group]
    return job.found.offsets[group - border + 1] - job.found.offsets[group - border]


@per_item
def add_size(job: HashRelabeling, group: Int, size: Int) -> None:
    if size:
        node = job.groups[group, RANK] + 1
        while node <= len(job.sizes):
            cuda.atomic.add(job.sizes, node - 1, size)
            node += node & -node


@per_item
def _places_before(job: HashRelabeling, rank: Int) -> Int:
    node, total = i64(rank), i64(0)
    while node:
        total += job.sizes[node - 1]
        node &= node - 1
    return total


@per_item
def _rows_before(job: HashRelabeling, rank: Int) -> Int:
    places = _places_before(job, rank)
    return job.row_ends[places - 1] if places else i64(0)


@per_item
def _first_entry(job: HashRelabeling, i: Int) -> Int:
    return job.first[job.slots[i]] + len(job.slots)


@per_item
def insert(job: HashRelabeling, i: Int, group: Int, node: Int, owner: Int) -> None:
    slot = add_key(job.keys, owner * job.span + job.groups[group, BASE] + node)[0]
    mark = i - len(job.slots)
    if mark < job.first[slot]:  # it only falls, so most picks of a hub need no second atomic
        cuda.atomic.min(job.first, slot, mark)
    job.slots[i] = slot


@Kernel
def claim(count: Int, frame: Array) -> None:
    """A thread per entry, and per group."""
    job = frame[0]
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        if i < len(job.groups):
            add_size(job, i, size_of(job, i))
        group, _, node, owner = entry(job, i)
        if group >= 0:
            insert(job, i, group, node, owner)


@Kernel
def flag(count: Int, frame: Array) -> None:
    job = frame[0]
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        group, index, _, _ = entry(job, i)
        if group >= 0:
            place = _places_before(job, job.groups[group, RANK]) + index
            job.places[i] = place
            # A repeated seed keeps its own row.
            job.row_ends[place] = i < len(job.known.ids) or _first_entry(job, i) == i


@Kernel
def assign_rows(count: Int, frame: Array) -> None:
    """A thread per entry, and per offset."""
    job = frame[0]
    known, out, border = len(job.known.ids), job.reached, len(job.known.offsets) - 1
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        if i <= border:
            rank = job.groups[i, RANK] if i < border else len(job.groups)
            out.offsets[i] = _rows_before(job, rank)
        group, _, node, owner = entry(job, i)
        if group < 0:
            continue
        opener = i if i < known else _first_entry(job, i)
        row = job.row_ends[job.places[opener]] - 1
        if i >= known:
            job.rows[i - known] = row - _rows_before(job, job.groups[group, JOINS])
        if opener == i:
            out.ids[row] = node
            if len(out.owners):
                out.owners[row] = owner
