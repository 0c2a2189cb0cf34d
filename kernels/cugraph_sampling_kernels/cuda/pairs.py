"""List the edges that join pairs of nodes, from an index that is sorted by pair.

Each pair has `width` slots, one for each search that it may need. A slot finds its range of the
index, and after a scan of the ranges' sizes each edge is copied by a thread of its own.
"""

from typing import NamedTuple

from ..portable import Array, Int, i64
from ..search import count_at_most, group_of
from .hashing import add_key
from .runtime import Kernel, cuda


class Asked(NamedTuple):
    sources: Array
    destinations: Array
    offsets: Array  # by edge type
    first_slot: Int


class Finding(NamedTuple):
    # The index.
    keys: Array
    edges: Array
    first_keys: Array
    widths: Array
    # The searches for a pair of each type, in CSR form.
    indptr: Array
    types: Array
    turned: Array
    targets: Array
    edge_offsets: Array
    width: Int
    seen: Array  # a hash set of the ranges, so that a repeated pair lists its edges once
    # Per slot.
    ends: Array  # zeros; then the size of its range; then the scan of that
    stops: Array  # of its range
    shifts: Array  # from a global id in the searched type to the one in the target


@Kernel
def find_ranges(count: Int, frame: Array, pairs: Array) -> None:
    job, asked = frame[0], pairs[0]
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        pair = i // job.width
        own_type = group_of(asked.offsets, pair)
        search = job.indptr[own_type] + i % job.width
        if search >= job.indptr[own_type + 1]:
            continue
        u, v = i64(asked.sources[pair]), i64(asked.destinations[pair])
        if job.turned[search]:
            u, v = v, u
        searched, target = job.types[search], job.targets[search]
        key = job.first_keys[searched] + u * job.widths[searched] + v
        first = count_at_most(job.keys, i64(0), len(job.keys), key - 1)
        if first == len(job.keys) or job.keys[first] != key:
            continue
        if add_key(job.seen, 2 * first + i64(target != searched))[1]:
            slot, stop = asked.first_slot + i, count_at_most(job.keys, first, len(job.keys), key)
            job.ends[slot], job.stops[slot] = stop - first, stop
            job.shifts[slot] = job.edge_offsets[target] - job.edge_offsets[searched]


@Kernel
def list_edges(count: Int, frame: Array, found: Array) -> None:
    job = frame[0]
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        slot = count_at_most(job.ends, i64(0), len(job.ends), i)
        found[i] = job.edges[job.stops[slot] - (job.ends[slot] - i)] + job.shifts[slot]
