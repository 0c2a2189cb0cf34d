"""Turn the main call's sample into DGL-style blocks."""

from dataclasses import replace

import numpy as np

from ..core.devices import Array, to_host
from ..core.errors import InvalidTypeError
from ..core.grouping import group_by, spread
from ..engine.hops import drawn_by
from ..engine.records import Layer, Nodes, Picks
from ..graphs.block import Block, block_of
from .sample import Sample


def to_blocks(sample: Sample) -> list[Block]:
    """One block per hop, the outermost first. Every edge points at the node that sampled it.

    A block's destination nodes are all nodes reached before its hop. Each holds the edges drawn
    the first time that it was expanded, and a repeated seed keeps its own row and draw.
    """
    if not isinstance(sample, Sample):
        raise InvalidTypeError(
            f"to_blocks takes the result of uniform_neighbor_sample, not a {type(sample).__name__}."
        )
    backend, device, direction = sample._backend, sample._device, sample._direction
    reached_types = sample._graph._schema.ends(direction)[1]
    layers: list[Layer] = []
    with device.activate():
        known = sample._layers[0].frontier.on(device)
        for layer in sample._layers:
            picks = layer.picks
            found = Nodes(picks.neighbors, picks.offsets).on(device)
            reached, sources = backend.number(known, found, reached_types)
            picks = replace(picks, neighbors=sources)
            if layers:
                picks = _with_first_expansions(sample, layers[-1], replace(layer, picks=picks))
            numbered = Layer(known, replace(picks, offsets=device.put(picks.offsets)), reached)
            layers += backend.settle([numbered])
            known = reached
    return [block_of(sample._graph, layer, direction, device) for layer in reversed(layers)]


def _with_first_expansions(sample: Sample, inner: Layer, layer: Layer) -> Picks:
    """The inner block's edges, and those of `layer` whose node is expanded for the first time."""
    assert inner.reached is not None
    backend, xp, frontier = sample._backend, sample._device.xp, layer.frontier
    node_types = np.arange(len(frontier.offsets) - 1)
    expanded = frontier.on(sample._device)
    rows = backend.number(inner.reached.on(sample._device), expanded, node_types)[1]
    older = spread(np.diff(inner.frontier.offsets), frontier.offsets, len(rows), xp)
    is_first = (rows >= older) & (backend.occurrences(expanded) == 0)

    drawer = drawn_by(backend, layer, sample._direction)
    kept = xp.flatnonzero(is_first[drawer])
    edge_types = np.arange(len(layer.picks.offsets) - 1, dtype=np.uint16)
    types = [sample._per_pick(edge_types, inner), sample._per_pick(edge_types, layer)[kept]]
    order, offsets = group_by(xp.concatenate(types), len(edge_types), xp)

    def merged(old: Array, new: Array) -> Array:
        return xp.concatenate([old, new])[order]

    return Picks(
        to_host(offsets),
        merged(inner.picks.rows, rows[drawer[kept]]),
        merged(inner.picks.neighbors, layer.picks.neighbors[kept]),
        merged(inner.picks.edge_ids, layer.picks.edge_ids[kept]),
    )
