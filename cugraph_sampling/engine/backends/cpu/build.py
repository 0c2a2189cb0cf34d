"""Build an adjacency on CPU threads."""

from typing import Any

import numpy as np

from cugraph_sampling_kernels.cpu import build
from cugraph_sampling_kernels.records import Adjacency

from ....core import threads
from ....core.devices import Array
from ....core.grouping import offsets_of
from ...snapshot import Snapshot

EDGES_PER_THREAD = 500_000
BUCKETS = 1024  # more of them would write to more cache lines at once than the cache holds


def sort_edges(graph: Snapshot, direction: str, types: Array, dtype: Any) -> Adjacency:
    parts = max(min(threads.get_num_threads(), graph.num_edges // EDGES_PER_THREAD), 1)
    shift = min((graph.num_nodes // BUCKETS).bit_length(), 16)
    job = build.Build(graph.edge_offsets, shift, np.empty(graph.num_edges, np.uint16), False)
    entries = np.empty((graph.num_edges, 2), dtype)
    adjacency = Adjacency(np.empty(0, dtype), entries[:0], entries, types, graph.node_offsets)
    shares = (np.arange(parts + 1) * graph.num_edges // parts).tolist()
    bounds = _into_buckets(job, adjacency, graph.ends(direction), shares)
    return _within_buckets(job, adjacency, bounds, shares)


def _into_buckets(job: build.Build, adjacency: Adjacency, ends: Any, shares: list[int]) -> Array:
    """Each thread takes a share of the edges. Returns where the buckets start."""
    parts, buckets = len(shares) - 1, (int(adjacency.node_offsets[-1]) >> job.shift) + 1

    def sweep(job: build.Build, cursors: Array) -> None:
        threads.in_parallel(
            lambda p: build.into_buckets(
                job, adjacency, ends, cursors[p], shares[p], shares[p + 1]
            ),
            parts,
        )

    counts = np.zeros((parts, buckets), np.int64)
    sweep(job, counts)
    starts = offsets_of(counts.T.ravel())
    sweep(job._replace(place=True), starts[:-1].reshape(buckets, parts).T.copy())
    return starts[::parts].copy()


def _within_buckets(
    job: build.Build, adjacency: Adjacency, bounds: Array, shares: list[int]
) -> Adjacency:
    """Each thread takes the buckets that start in its share of the entries."""
    dtype, firsts = adjacency.entries.dtype, np.searchsorted(bounds, shares).tolist()
    tally = np.zeros((adjacency.node_offsets[-1], 3), dtype)

    def sweep(job: build.Build, adjacency: Adjacency) -> None:
        def handle(part: int) -> None:
            mine = bounds[firsts[part] : firsts[part + 1] + 1]
            copy = np.empty((np.diff(mine).max(initial=0), 2), dtype)
            build.within_buckets(job, adjacency, mine, firsts[part], tally, copy)

        threads.in_parallel(handle, len(shares) - 1)

    sweep(job, adjacency)
    node_runs = offsets_of(tally[:, build.TALLY_RUNS]).astype(dtype)
    tally[:, build.TALLY_EDGES] = offsets_of(tally[:, build.TALLY_EDGES])[:-1]
    tally[:, build.TALLY_RUNS], tally[:, build.TALLY_LAST_TYPE] = node_runs[:-1], 0
    runs = np.empty((node_runs[-1] + 1, 2), dtype)
    runs[-1] = shares[-1], 0
    adjacency = adjacency._replace(node_runs=node_runs, runs=runs)
    sweep(job._replace(place=True), adjacency)
    return adjacency
