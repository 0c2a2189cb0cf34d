"""A separate induced subgraph round each seed, in a graph of one type."""

from typing import NamedTuple

import numpy as np

from ...core import draws
from ...core.devices import Array, Device
from ...core.grouping import offsets_of, spread
from ...core.keys import word
from ...engine.backends.protocol import require_room
from ...engine.batch import Nodes, Picks
from ...engine.plan import Settings, backend_for
from ...engine.rules import NextFrontier
from ...engine.seeds import Seeds
from ...graphs.contents import GraphData
from ...planning.options import plan_for
from .base import edges_among


class Egos(NamedTuple):
    """The subgraphs end to end, on the graph's device. Each has its nodes in sorted order."""

    nodes: Array
    owners: Array  # each node's subgraph
    offsets: Array
    roots: Array  # each seed's row
    edges: Picks


def sample_egos(
    graph: GraphData, seeds: Array, depth: int, fanout: int, replace: bool, random_key: int
) -> Egos:
    """Every pick is expanded, repeats too. A node with at most `fanout` in-edges takes them all."""
    device, xp, count = graph.device, graph.device.xp, max(graph.snapshot.num_nodes, 1)
    with device.activate():
        # A key names a subgraph and a node of it.
        found = [roots := device.put(np.arange(len(seeds)) * count + seeds)]
        for hop in range(depth):
            keys, key = found[-1], word(random_key, hop)
            if fanout < 0:
                found.append(draws.without_repeats(_hop(graph, keys, -1, False, key), xp))
            elif not replace:
                found.append(_hop(graph, keys, fanout, False, key))
            else:
                is_small = graph.degrees(0, 1)[keys % count] <= fanout
                whole = _hop(graph, keys[is_small], -1, False, key)
                found.append(
                    xp.concatenate([whole, _hop(graph, keys[~is_small], fanout, True, key)])
                )
        keys = draws.without_repeats(xp.concatenate(found), xp)
        owners, nodes = xp.divmod(keys, count)
        offsets = xp.searchsorted(owners, xp.arange(len(seeds) + 1))
        edges = _inner_edges(graph, nodes, owners, offsets)
        return Egos(nodes, owners, offsets, xp.searchsorted(keys, roots), edges)


def _hop(graph: GraphData, keys: Array, fanout: int, replace: bool, random_key: int) -> Array:
    if not len(keys):
        return keys
    nodes = keys % graph.snapshot.num_nodes
    plan = plan_for(
        graph, Settings((fanout,), replace=replace, next_frontier=NextFrontier.EVERY_PICK)
    )
    seeds = Seeds(Nodes(nodes, np.array([0, len(nodes)])), repeats=True)
    picks = plan.run(seeds, random_key).layers[0].picks
    return (keys - nodes)[picks.rows] + picks.neighbors


def _inner_edges(graph: GraphData, nodes: Array, owners: Array, offsets: Array) -> Picks:
    """Find the edges among all of the nodes once, and deal them out to the subgraphs.

    A node scans its edges or looks up its subgraph's members, whichever are fewer. So a hub that
    is in every subgraph does not cost its degree each time.
    """
    device, xp = graph.device, graph.device.xp
    union = draws.without_repeats(nodes, xp)
    size, places = len(union), xp.searchsorted(union, nodes)
    shared = edges_among(backend_for(graph.snapshot), Nodes(union, np.array([0, size])))[1]
    order = xp.argsort(pairs := shared.rows * size + shared.neighbors, kind="stable")
    pairs, starts = pairs[order], xp.searchsorted(shared.rows, xp.arange(size + 1))
    degrees, members = xp.diff(starts)[places], xp.diff(offsets)[owners]
    scans = degrees <= members

    rows, edges = _spans(starts[places], degrees * scans, device)
    keys, wanted = owners * size + places, owners[rows] * size + pairs[edges] % max(size, 1)
    sources = xp.minimum(xp.searchsorted(keys, wanted), len(keys) - 1)
    kept = xp.flatnonzero(keys[sources] == wanted)
    scanned = rows[kept], sources[kept], edges[kept]

    rows, sources = _spans(offsets[owners], members * ~scans, device)
    firsts = xp.searchsorted(pairs, wanted := places[rows] * size + places[sources])
    kept, edges = _spans(firsts, xp.searchsorted(pairs, wanted, "right") - firsts, device)
    looked_up = rows[kept], sources[kept], edges

    rows, sources, edges = (xp.concatenate(both) for both in zip(scanned, looked_up, strict=True))
    return Picks(np.array([0, len(rows)]), rows, sources, shared.edge_ids[order[edges]])


def _spans(firsts: Array, sizes: Array, device: Device) -> tuple[Array, Array]:
    """Return each integer of each span, after the index of its span."""
    xp, offsets = device.xp, offsets_of(sizes, device.xp)
    require_room(device, total := int(offsets[-1]))
    spans = spread(xp.arange(len(sizes)), offsets, total, xp)
    return spans, xp.arange(total) + (firsts - offsets[:-1])[spans]
