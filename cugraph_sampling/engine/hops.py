"""The hop loop. Every sampler and every backend goes through it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.devices import Array
from ..core.grouping import group_by, spread
from ..core.streams import word
from .backends.protocol import Backend
from .fanout import HopFanout
from .records import Frontier, Hop, Layer, Nodes, Onward, Picks, Rule, Seeds


def sample_layers(
    backend: Backend,
    seeds: Seeds,
    fanouts: Sequence[HopFanout],
    rule: Rule,
    onward: Onward,
    stream: int,
    batches: Sequence[tuple[int, int]] = (),
) -> list[Layer]:
    """One layer per fanout, from the seeds outward.

    Where the seeds are those of several batches, `batches` has each one's stream and first salt.
    """
    device, layers = backend.topology.device, list[Layer]()
    with backend.active():
        rule, nodes = backend.prepared(rule), seeds.nodes.on(device)
        if rule.disjoint:
            nodes = replace(nodes, owners=device.xp.arange(len(nodes.ids)))
        repeats, skip = seeds.repeats, None
        for number, fanout in enumerate(fanouts):
            salts = nodes.owners
            if repeats and (onward is Onward.EVERY_PICK or not rule.disjoint):
                salts = backend.occurrences(nodes)
            frontier = Frontier(nodes, skip, salts, None if number else seeds.nodes)
            index = 0 if rule.one_key else number
            keys = [(word(own, index), salt) for own, salt in batches]
            table = np.array(keys, np.uint64).view(np.int64) if keys else None
            hop = Hop(rule, fanout, word(stream, index), table)
            if onward in (Onward.ALL_NODES, Onward.NEW_NODES):
                layers.append(Layer(nodes, *(found := backend.pick_and_number(frontier, hop))))
                if onward is Onward.NEW_NODES:
                    repeats, skip = False, device.xp.diff(nodes.offsets)
                nodes = found[1]
            else:
                layers.append(Layer(nodes, picks := backend.pick(frontier, hop), None))
                if number + 1 < len(fanouts):
                    repeats = onward is Onward.EVERY_PICK
                    nodes = (_every_pick if repeats else _distinct_picks)(backend, picks, rule)
        return backend.settle(layers)


def drawn_by(backend: Backend, layer: Layer, direction: str) -> Array:
    """For each pick, the index in the flat frontier of the node that drew it."""
    picks, own_types = layer.picks, backend.topology.schema.ends(direction)[0]
    if len(layer.frontier.offsets) == 2:
        return picks.rows
    device = backend.topology.device
    firsts = device.put(layer.frontier.offsets)[device.put(own_types)]
    return spread(firsts, picks.offsets, len(picks.rows), device.xp) + picks.rows


def _every_pick(backend: Backend, picks: Picks, rule: Rule) -> Nodes:
    device, schema = backend.topology.device, backend.topology.schema
    xp, node_types, starts = device.xp, len(schema.node_types), picks.offsets
    if node_types == 1:
        return Nodes(picks.neighbors, xp.arange(2) * starts[-1], picks.owners)
    types = schema.ends(rule.direction)[1]
    if device.is_cuda:  # padding is one more group, of a type that sorts last
        types, starts = np.append(types, node_types), xp.concatenate([starts, starts[-1:]])
    order, offsets = group_by(spread(types, starts, len(picks.neighbors), xp), node_types, xp)
    return Nodes(
        picks.neighbors[order], offsets, None if picks.owners is None else picks.owners[order]
    )


def _distinct_picks(backend: Backend, picks: Picks, rule: Rule) -> Nodes:
    device, schema = backend.topology.device, backend.topology.schema
    nobody = Nodes.none(schema, rule.disjoint).on(device)
    found = Nodes(picks.neighbors, picks.offsets, picks.owners)
    return backend.number(nobody, found, schema.ends(rule.direction)[1])[0]
