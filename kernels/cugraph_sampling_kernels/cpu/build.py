"""Sort edges into an adjacency in two stable steps: into buckets of nodes, then within each.

A bucket's nodes and edges fit the cache, which a single counting sort's would not. Edges arrive
grouped by type and in id order, so each node's edges end up in that order. Each kernel first
counts, and then, with `place`, uses the scanned counts as cursors and writes.
"""

from typing import NamedTuple

from ..portable import Array, Int, u64
from ..records import EDGE, NEIGHBOR, NEIGHBOR_BASE, OWN_TYPE, RUN_START, RUN_TYPE, Adjacency
from ..search import group_of
from .compiler import kernel
from .intrinsics import flat, prefetch, with_columns

# Columns of the per-node tally.
TALLY_EDGES, TALLY_RUNS, TALLY_LAST_TYPE = 0, 1, 2
TALLY_COLUMNS = 3


class Bucketing(NamedTuple):
    edge_offsets: Array
    shift: Int  # a node's bucket is its global id without these low bits
    low_bits: Array  # those bits, per entry
    place: bool


@kernel
def into_buckets(
    build: Bucketing, adjacency: Adjacency, ends: Array, cursors: Array, first: Int, stop: Int
) -> None:
    """Handle the edges in [first, stop); `ends` has their sampling and reached ends."""
    own, other = ends
    entries, shift = with_columns(adjacency.entries, 2), u64(build.shift)
    for t in range(len(adjacency.types)):
        base = adjacency.node_offsets[adjacency.types[t, OWN_TYPE]]
        neighbor_base = adjacency.types[t, NEIGHBOR_BASE]
        for edge in range(max(first, build.edge_offsets[t]), min(stop, build.edge_offsets[t + 1])):
            node = u64(base + own[u64(edge)])
            at = cursors[node >> shift]
            cursors[node >> shift] = at + 1
            if build.place:
                prefetch(entries, at + 8)
                prefetch(build.low_bits, at + 32)
                entries[u64(at), NEIGHBOR] = neighbor_base + other[u64(edge)]
                entries[u64(at), EDGE] = edge
                build.low_bits[u64(at)] = node - (node >> shift << shift)


@kernel
def within_buckets(
    build: Bucketing, adjacency: Adjacency, bounds: Array, bucket: Int, tally: Array, copy: Array
) -> None:
    """Handle the buckets from `bucket` on, whose entries lie between `bounds`."""
    entries, runs = with_columns(adjacency.entries, 2), with_columns(adjacency.runs, 2)
    tally, copy = with_columns(tally, TALLY_COLUMNS), with_columns(copy, 2)
    entry_cells, copy_cells = flat(entries), flat(copy)
    for b in range(len(bounds) - 1):
        first, size, base = bounds[b], bounds[b + 1] - bounds[b], (bucket + b) << build.shift
        if build.place:
            for cell in range(u64(2 * size)):
                copy_cells[cell] = entry_cells[u64(2 * first) + cell]
        t, type_end = 0, 0
        for j in range(size):
            edge = copy[u64(j), EDGE] if build.place else entries[u64(first + j), EDGE]
            if edge >= type_end:
                t = group_of(build.edge_offsets, edge)
                type_end = build.edge_offsets[t + 1]
            node = u64(base + build.low_bits[u64(first + j)])
            at, run = tally[node, TALLY_EDGES], tally[node, TALLY_RUNS]
            opens_run = tally[node, TALLY_LAST_TYPE] != t + 1
            tally[node, TALLY_EDGES], tally[node, TALLY_RUNS] = at + 1, run + opens_run
            tally[node, TALLY_LAST_TYPE] = t + 1
            if build.place:
                prefetch(entries, at + 8)
                entries[u64(at), NEIGHBOR], entries[u64(at), EDGE] = copy[u64(j), NEIGHBOR], edge
                if opens_run:
                    runs[u64(run), RUN_START], runs[u64(run), RUN_TYPE] = at, t
