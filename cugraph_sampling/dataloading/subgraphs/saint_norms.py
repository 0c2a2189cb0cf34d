"""GraphSAINT's normalization: one over the chance that a subgraph holds a node, or an edge."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...core.devices import Array, to_host
from ...core.errors import InvalidValueError
from ...core.grouping import spread, to_global
from ...core.keys import word
from ...engine.backends.protocol import Backend
from ...engine.batch import Nodes, Picks
from ...engine.snapshot import Snapshot
from .base import edges_among

_MOST_UNSEEN = 0.02  # the share by which sums of messages may fall short
_MOST_PER_ITEM = 200  # nodes to presample for each node and edge of the graph, before giving up


class Norms(NamedTuple):
    """float32 by global id, on the graph's device. An edge's chance is given its destination."""

    nodes: Array
    edges: Array


def exact_norms(snapshot: Snapshot, chances: Array, draws: Array, is_pooled: bool) -> Norms:
    """Return the norms for nodes that are drawn independently, with replacement.

    A node has `chances` in each of its type's `draws`, which all types share if `is_pooled`. The
    host computes them, since devices round logarithms differently.
    """

    def held(chance: Array, count: int) -> Array:
        with np.errstate(divide="ignore"):
            return -np.expm1(np.log1p(-chance.clip(max=1)) * count) if count else 0 * chance

    by_type = np.split(chances, snapshot.node_offsets[1:-1])
    nodes = [held(chance, count) for chance, count in zip(by_type, draws, strict=True)]
    edges = np.ones(snapshot.num_edges, np.float32)
    for t, a, b in _filled_types(snapshot):
        u, v = map(to_host, snapshot.ends_of(t))
        if is_pooled or a == b:
            either = held(by_type[a][u] + by_type[b][v], draws[a])
            both = nodes[a][u] + nodes[b][v] - either
        else:
            both = nodes[a][u] * nodes[b][v]
        own = edges[snapshot.edge_offsets[t] : snapshot.edge_offsets[t + 1]]
        np.divide(nodes[b][v], both, out=own, where=(both > 0) & ((a != b) | (u != v)))
    shares = np.concatenate([part * len(part) for part in nodes])
    of_nodes = np.divide(1, shares, out=np.ones(len(shares), np.float32), where=shares > 0)
    return Norms(snapshot.device.put(of_nodes), snapshot.device.put(edges))


def presampled_norms(
    snapshot: Snapshot,
    backend: Backend,
    nodes_for: Callable[[int], Array],
    coverage: int,
    shown: bool = True,
) -> Norms:
    """Estimate the norms from how often sampled subgraphs hold each node and edge.

    The batch at hand counts as one more subgraph. The bias that is left of 1/count is the chance
    that an edge is never seen, so presampling goes on past `coverage` until nearly all have been.
    Its random keys are fixed, so that it does not matter which batch or thread runs it.
    """
    from rich.console import Console
    from rich.progress import Progress

    xp = snapshot.device.xp
    nodes, edges = (xp.zeros(n, np.int32) for n in (snapshot.num_nodes, snapshot.num_edges))
    wanted, seen, subgraphs = coverage * len(nodes), 0, 0
    with Progress(
        console=Console(stderr=True), redirect_stdout=False, disable=not shown
    ) as progress:
        task = progress.add_task("GraphSAINT presampling", total=wanted)
        while seen < wanted:
            chosen, among = edges_among(
                backend, backend.distinct_nodes(nodes_for(word(0, subgraphs)))
            )
            nodes[global_nodes(snapshot, chosen)] += 1
            edges[global_edges(snapshot, among)] += 1
            subgraphs, seen = subgraphs + 1, seen + (len(chosen.ids) or wanted)
            if seen >= wanted and (unseen := _unseen_share(snapshot, nodes, edges)) > _MOST_UNSEEN:
                if seen > _MOST_PER_ITEM * (len(nodes) + len(edges)):
                    raise InvalidValueError(
                        f"{unseen:.0%} of the edges were in none of {subgraphs:,} subgraphs, so "
                        "edge_norm would be too low. Draw larger subgraphs, or longer walks."
                    )
                wanted = seen + seen // 4 + 1
            progress.update(task, completed=seen, total=wanted)
    held, of_edges = nodes.astype(np.float64) + 1, xp.empty(len(edges), np.float32)
    for t, _, b in _filled_types(snapshot):
        own = slice(*snapshot.edge_offsets[t : t + 2].tolist())
        of_edges[own] = _at(snapshot, held, b, snapshot.ends_of(t)[1]) / (edges[own] + 1)
    sizes = spread(np.diff(snapshot.node_offsets), snapshot.node_offsets, len(held), xp)
    return Norms(((subgraphs + 1) / (held * sizes)).astype(np.float32), of_edges)


def _unseen_share(snapshot: Snapshot, nodes: Array, edges: Array) -> float:
    """Each edge counts as often as its destination was held, unless its source never was."""
    unseen = total = 0
    for t, a, b in _filled_types(snapshot):
        u, v = snapshot.ends_of(t)
        weights = _at(snapshot, nodes, b, v) * (_at(snapshot, nodes, a, u) > 0)
        counts = edges[slice(*snapshot.edge_offsets[t : t + 2].tolist())]
        unseen, total = unseen + (weights * (counts == 0)).sum(), total + weights.sum()
    return int(unseen) / max(int(total), 1)


def _filled_types(snapshot: Snapshot) -> Iterator[tuple[int, int, int]]:
    """Yield each edge type that has edges, with the node types of its two ends."""
    sources, destinations = snapshot.schema.ends("out")
    for t in np.flatnonzero(np.diff(snapshot.edge_offsets)).tolist():
        yield t, int(sources[t]), int(destinations[t])


def _at(snapshot: Snapshot, by_global_id: Array, node_type: int, positions: Array) -> Array:
    return by_global_id[int(snapshot.node_offsets[node_type]) :][positions]


def global_nodes(snapshot: Snapshot, nodes: Nodes) -> Array:
    ids = snapshot.device.put(nodes.ids)
    return to_global(ids, nodes.offsets, snapshot.node_offsets, snapshot.device.xp)


def global_edges(snapshot: Snapshot, edges: Picks) -> Array:
    ids = snapshot.device.put(edges.edge_ids)
    return to_global(ids, edges.offsets, snapshot.edge_offsets, snapshot.device.xp)
