"""Number the nodes of the main call's batch, so that it can be viewed as blocks."""

import numpy as np

from ..core.devices import to_host
from ..core.grouping import group_by, spread
from ..engine.backends.protocol import Backend
from ..engine.batch import Batch, Layer, Nodes, Picks
from ..engine.hops import drawn_by


def numbered(batch: Batch, backend: Backend) -> Batch:
    """Give each layer all nodes reached before it, with the edges of their first expansion."""
    device, layers = batch.snapshot.device, list[Layer]()
    reached_types = batch.snapshot.schema.ends(batch.direction)[1]
    with device.activate():
        known = batch.layers[0].frontier.on(device)
        for layer in batch.layers:
            found = Nodes(layer.picks.neighbors, layer.picks.offsets).on(device)
            reached, sources = backend.number(known, found, reached_types)
            picks = layer.picks.with_neighbors(sources)
            if layers:
                new = Layer(layer.frontier, picks, None)
                picks = _with_first_expansions(backend, batch.direction, layers[-1], new)
            if device.is_cuda:
                picks = picks.part(slice(None), device.put(picks.offsets))
            layers += backend.settle([Layer(known, picks, reached)])
            known = reached
    return Batch(batch.snapshot, batch.direction, layers)


def _with_first_expansions(backend: Backend, direction: str, inner: Layer, layer: Layer) -> Picks:
    """Return the inner block's edges, and those of `layer` whose node was not expanded before."""
    assert inner.reached is not None
    device, xp, frontier = backend.snapshot.device, backend.snapshot.device.xp, layer.frontier
    old, new, expanded = inner.picks, layer.picks, frontier.on(device)
    rows = backend.number(inner.reached.on(device), expanded, np.arange(len(frontier.offsets) - 1))[
        1
    ]
    older = spread(np.diff(inner.frontier.offsets), frontier.offsets, len(rows), xp)
    is_first = (rows >= older) & (backend.occurrences(expanded) == 0)
    drawer = drawn_by(backend.snapshot, layer, direction)
    kept = xp.flatnonzero(is_first[drawer])

    edge_types = np.arange(len(new.offsets) - 1, dtype=np.uint16)
    types = [spread(edge_types, picks.offsets, len(picks.rows), xp) for picks in (old, new)]
    order, offsets = group_by(xp.concatenate([types[0], types[1][kept]]), len(edge_types), xp)
    columns = (
        (old.rows, rows[drawer[kept]]),
        (old.neighbors, new.neighbors[kept]),
        (old.edge_ids, new.edge_ids[kept]),
    )
    return Picks(to_host(offsets), *(xp.concatenate(parts)[order] for parts in columns))
