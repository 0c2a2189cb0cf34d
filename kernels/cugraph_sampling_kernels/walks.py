"""One step of a random walk, and whole walks for launchers with a thread per walker."""

from typing import NamedTuple

from .portable import Array, Int, i64, out_of_line, per_item, u64
from .records import EDGE, EDGE_BASE, NEIGHBOR, NEIGHBOR_BASE, RUN_START, Adjacency
from .rng import below, word
from .search import count_at_most, find_run, run_stop
from .weighted import alias_try, bit_length

ANY_TYPE = -1  # a step over all of a node's edges, whose ids then stay global
_TRIES = 32  # of node2vec's rejection sampling, before it scans


class Walks(NamedTuple):
    adjacency: Adjacency
    alias: Array  # empty for uniform steps
    edge_types: Array  # per step
    stops: Array  # per step, the chance of ending before it, out of 2**62
    key: Int
    traces: Array  # [walkers, steps + 1], filled with -1 after the first column
    edge_ids: Array  # [walkers, steps] of -1, or with no columns if they are not wanted


class Biases(NamedTuple):
    """What node2vec adds."""

    by_neighbor: Adjacency  # all edges, with each run sorted by neighbor
    neighbors: Array  # of its entries
    weights: Array  # float64 per entry of `Walks.adjacency`, or empty
    factors: Array  # float64, at most 1: to return, to stay near, to move away


@per_item
def step_key(walks: Walks, walker: Int, step: Int) -> Int:
    return word(word(walks.key, walker), step)


@per_item
def choices(adjacency: Adjacency, node: Int, edge_type: Int) -> tuple[Int, Int]:
    """The start and number of the edges that a step may take."""
    if edge_type != ANY_TYPE:
        return find_run(adjacency, node, edge_type)
    first, stop = adjacency.node_runs[u64(node)], adjacency.node_runs[u64(node + 1)]
    start = i64(adjacency.runs[u64(first), RUN_START])
    if not len(adjacency.run_stops):  # the usual case, which then needs no branch on the data
        return start, i64(adjacency.runs[u64(stop), RUN_START]) - start
    return start, run_stop(adjacency, stop - 1) - start if stop > first else i64(0)


@per_item
def ends_here(walks: Walks, key: Int, step: Int, degree: Int) -> Int:
    stop = walks.stops[u64(step)]
    return degree == 0 or (stop > 0 and i64(word(key, 0) >> u64(2)) < stop)


@per_item
def propose(walks: Walks, key: Int, start: Int, degree: Int) -> Int:
    if not len(walks.alias):
        return start + i64(below(key, 1, degree))
    attempt, rank = 0, degree
    while rank == degree:
        attempt += 1
        rank = alias_try(walks.alias, key, attempt, start, degree, bit_length(degree))
    return start + rank


@per_item
def record(walks: Walks, walker: Int, step: Int, position: Int) -> Int:
    """Write the step down, and give the global id of the node that it reaches."""
    t, types = walks.edge_types[u64(step)], walks.adjacency.types
    node = i64(walks.adjacency.entries[u64(position), NEIGHBOR])
    walks.traces[u64(walker), u64(step + 1)] = node - (
        0 if t == ANY_TYPE else types[t, NEIGHBOR_BASE]
    )
    if walks.edge_ids.shape[1]:
        edge = walks.adjacency.entries[u64(position), EDGE]
        walks.edge_ids[u64(walker), u64(step)] = edge - (
            0 if t == ANY_TYPE else types[t, EDGE_BASE]
        )
    return node


@per_item
def walk(walks: Walks, walker: Int, start_node: Int) -> None:
    node = i64(start_node)
    for step in range(len(walks.edge_types)):
        key = step_key(walks, walker, step)
        start, degree = choices(walks.adjacency, node, walks.edge_types[step])
        if ends_here(walks, key, step, degree):
            return
        node = record(walks, walker, step, propose(walks, key, start, degree))


@per_item
def biased_walk(walks: Walks, biases: Biases, walker: Int, start_node: Int) -> None:
    previous, node = i64(-1), i64(start_node)
    for step in range(len(walks.edge_types)):
        key = step_key(walks, walker, step)
        start, degree = choices(walks.adjacency, node, ANY_TYPE)
        if degree == 0:
            return
        position = -1
        for attempt in range(1, _TRIES + 1):
            own_key = word(key, attempt)
            proposed = propose(walks, own_key, start, degree)
            chance = i64(_factor(walks, biases, previous, proposed) * 2.0**62)
            if i64(word(own_key, 0) >> u64(2)) < chance:
                position = proposed
                break
        if position < 0:
            position = _scan(walks, biases, previous, key, start, degree)
        previous, node = node, record(walks, walker, step, position)


@per_item
def _factor(walks: Walks, biases: Biases, previous: Int, position: Int) -> float:
    node = i64(walks.adjacency.entries[u64(position), NEIGHBOR])
    if previous < 0:
        return 1.0
    kind = 0
    if node != previous:
        start, degree = choices(biases.by_neighbor, node, ANY_TYPE)
        after = count_at_most(biases.neighbors, start, start + degree, previous)
        kind = 1 if after > start and biases.neighbors[u64(after - 1)] == previous else 2
    return float(biases.factors[kind])


@out_of_line
def _scan(walks: Walks, biases: Biases, previous: Int, key: Int, start: Int, degree: Int) -> Int:
    """Floats are only multiplied and divided, so no backend can fuse them and round otherwise."""
    largest, total, target, unit = 5e-324, 0, 0, float(1 << (62 - bit_length(degree)))
    for sweep in range(3):  # find the scale, add up, and walk to the target
        for position in range(start, start + degree):
            weight = biases.weights[u64(position)] if len(biases.weights) else 1.0
            weight *= _factor(walks, biases, previous, position)
            if sweep == 0:
                largest = max(largest, weight)
            elif sweep == 1:
                total += max(i64(weight / largest * unit), 1)
            else:
                target -= max(i64(weight / largest * unit), 1)
                if target < 0:
                    return position
        if sweep == 1:
            target = i64(below(key, 0, total))
    return start + degree - 1
