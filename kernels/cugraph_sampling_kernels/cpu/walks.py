"""Random walks. Walkers advance in step, so that their cache misses overlap."""

from ..portable import Array, Int, u64
from ..walks import Biases, Walks, biased_walk, choices, ends_here, propose, record, step_key
from .compiler import kernel
from .intrinsics import prefetch

GROUP = 64  # walkers


@kernel
def walk_range(walks: Walks, starts: Array, first: Int, stop: Int, state: Array) -> None:
    """`state` has a cell per walker of a group: its node, then its next edge; -1 once it ends."""
    adjacency = walks.adjacency
    for group in range(first, stop, GROUP):
        size = min(GROUP, stop - group)
        for i in range(size):
            state[u64(i)] = starts[u64(group + i)]
            prefetch(adjacency.node_runs, state[u64(i)])
        for step in range(len(walks.edge_types)):
            for i in range(size):
                prefetch(adjacency.runs, adjacency.node_runs[u64(max(state[u64(i)], 0))])
            for i in range(size):
                if state[u64(i)] >= 0:
                    key = step_key(walks, group + i, step)
                    start, degree = choices(adjacency, state[u64(i)], walks.edge_types[step])
                    ends = ends_here(walks, key, step, degree)
                    state[u64(i)] = -1 if ends else propose(walks, key, start, degree)
                    prefetch(adjacency.entries, state[u64(i)])
            alive = 0
            for i in range(size):
                if state[u64(i)] >= 0:
                    state[u64(i)] = record(walks, group + i, step, state[u64(i)])
                    prefetch(adjacency.node_runs, state[u64(i)])
                    alive += 1
            if not alive:
                break


@kernel
def biased_range(walks: Walks, biases: Biases, starts: Array, first: Int, stop: Int) -> None:
    for walker in range(first, stop):
        biased_walk(walks, biases, walker, starts[walker])
