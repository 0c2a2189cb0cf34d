"""The hop loop, which every sampler goes through, and the steps that it shares with others."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..core.devices import Array, Device, to_host
from ..core.grouping import group_by, offsets_of, spread
from .backends.protocol import Backend
from .batch import Layer, Nodes, Picks
from .fanout import HopFanout
from .labor import pick_by_chance
from .rules import Frontier, Hop, Onward, Rule
from .seeds import Seeds
from .snapshot import Snapshot

MOST_GROUPS = 2**16 - 1  # batches times edge types, which a GPU sorts by as 16 bits
Follow = Callable[[Layer], Nodes]  # a caller's own choice of the next frontier


def sample_layers(
    backend: Backend,
    seeds: Seeds,
    fanouts: Sequence[HopFanout],
    rule: Rule,
    onward: Onward | Follow,
    keys: Sequence[int | Array],
) -> list[Layer]:
    """Sample one layer per fanout, from the seeds outward, each with its own key.

    Where the seeds are those of several batches, a key is a table as in `Hop.batches`.
    """
    device, layers = backend.snapshot.device, list[Layer]()
    step = backend.pick_and_number if rule.importance is None else partial(pick_by_chance, backend)
    with backend.active():
        rule, nodes = backend.prepared(rule), _placed(seeds.nodes, device)
        if rule.disjoint:
            nodes = replace(nodes, owners=device.xp.arange(len(nodes.ids)))
        repeats, skip = seeds.repeats, None
        for number, (fanout, key) in enumerate(zip(fanouts, keys, strict=True)):
            salts = nodes.owners
            if repeats and (onward is Onward.EVERY_PICK or not rule.disjoint):
                salts = backend.occurrences(nodes)
            frontier = Frontier(nodes, skip, salts, None if number else seeds.nodes)
            hop = Hop(rule, fanout, key) if isinstance(key, int) else Hop(rule, fanout, 0, key)
            if onward in (Onward.ALL_NODES, Onward.NEW_NODES):
                layers.append(Layer(nodes, *(found := step(frontier, hop))))
                if onward is Onward.NEW_NODES:
                    if not len(found[0].stored_edge_ids):  # every later hop is as empty
                        break
                    repeats, skip = False, device.xp.diff(nodes.offsets)
                nodes = found[1]
                continue
            layers.append(Layer(nodes, picks := backend.pick(frontier, hop), None))
            if callable(onward):
                nodes, repeats = onward(backend.settle(layers[-1:])[0]).on(device), True
            elif number + 1 < len(fanouts):
                repeats = onward is Onward.EVERY_PICK
                nodes = (_every_pick if repeats else _distinct_picks)(backend, picks, rule)
        layers = backend.settle(layers)
    return layers + layers[-1:] * (len(fanouts) - len(layers))


def sample_together(
    backend: Backend,
    batches: Sequence[tuple[Seeds, Rule, Sequence[int]]],
    fanouts: Sequence[HopFanout],
) -> Callable[[int], list[Layer]]:
    """Sample several batches on a GPU with the launches and waits of one.

    Each has its own seeds, times and keys, and its own groups of nodes and edges, so it gets the
    bits that it would get alone. The result leads from a batch's index to its numbered layers.
    """
    seeds, rules, keys = zip(*batches, strict=True)
    nodes, rule = [own.nodes for own in seeds], rules[0]
    offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in nodes]))
    joined = Nodes(np.concatenate([part.ids for part in nodes]), offsets)
    if rule.latest is not None:
        rule = replace(rule, latest=np.concatenate([own.latest for own in rules]))
    if rule.earliest is not None:
        rule = replace(rule, earliest=np.hstack([own.earliest for own in rules]))
    # Owners count the seeds of all batches, and each batch needs them from 0.
    first_owners = (offsets_of([len(part.ids) for part in nodes])[:-1] * rule.disjoint).tolist()
    tables = [
        np.array([of_hop, first_owners], np.uint64).T.copy().view(np.int64)
        for of_hop in zip(*keys, strict=True)
    ]
    all_seeds = Seeds(joined, any(own.repeats for own in seeds))
    layers = sample_layers(backend, all_seeds, fanouts, rule, Onward.ALL_NODES, tables)

    def own(offsets: Array, number: int) -> tuple[slice, Array]:
        groups = (len(offsets) - 1) // len(batches)
        mine = offsets[number * groups : (number + 1) * groups + 1]
        return slice(int(mine[0]), int(mine[-1])), mine - mine[0]

    def own_nodes(shared: Nodes | None, number: int) -> Nodes:
        assert shared is not None
        span, offsets = own(shared.offsets, number)
        owners = None if shared.owners is None else shared.owners[span] - first_owners[number]
        return Nodes(shared.ids[span], offsets, owners)

    def own_layers(number: int) -> list[Layer]:
        frontiers = [layers[0].frontier, *(layer.reached for layer in layers)]
        with backend.active():
            rows = [own_nodes(shared, number) for shared in frontiers]
        picks = (layer.picks.part(*own(layer.picks.offsets, number)) for layer in layers)
        return list(map(Layer, rows, picks, rows[1:]))

    return own_layers


def drawn_by(snapshot: Snapshot, layer: Layer, direction: str) -> Array:
    """Return, for each pick, the index in the flat frontier of the node that drew it."""
    picks, device = layer.picks, snapshot.device
    if len(layer.frontier.offsets) == 2:
        return picks.rows
    firsts = device.put(layer.frontier.offsets)[device.put(snapshot.schema.ends(direction)[0])]
    return spread(firsts, picks.offsets, len(picks.rows), device.xp) + picks.rows


def renumber(
    backend: Backend, known: Nodes, columns: Sequence[tuple[Nodes, Array]]
) -> tuple[Nodes, list[Array]]:
    """Append each column's new nodes to `known`, and give each column as rows of the result.

    A column is ids in groups, and the node type of each group. All offsets lie on the host.
    """
    device, rows = backend.snapshot.device, []
    with device.activate():
        nodes = known.on(device)
        for found, types in columns:
            nodes, labels = backend.number(nodes, found.on(device), types)
            rows.append(labels)
        return nodes.trimmed(to_host(nodes.offsets)), rows


def _placed(seeds: Nodes, device: Device) -> Nodes:
    """Return the seeds on `device`. Their ids and offsets go to a GPU in one upload."""
    if not device.is_cuda or seeds.owners is not None or not isinstance(seeds.ids, np.ndarray):
        return seeds.on(device)
    both = device.put(np.concatenate([seeds.ids, to_host(seeds.offsets)], dtype=np.int64))
    return Nodes(both[: len(seeds.ids)], both[len(seeds.ids) :])


def _every_pick(backend: Backend, picks: Picks, rule: Rule) -> Nodes:
    device, schema = backend.snapshot.device, backend.snapshot.schema
    xp, node_types, starts = device.xp, len(schema.node_types), picks.offsets
    if node_types == 1:
        return Nodes(picks.neighbors, xp.arange(2) * starts[-1], picks.owners)
    types = schema.ends(rule.direction)[1]
    if device.is_cuda:  # padding is one more group, of a type that sorts last
        types, starts = np.append(types, node_types), xp.concatenate([starts, starts[-1:]])
    order, offsets = group_by(spread(types, starts, len(picks.neighbors), xp), node_types, xp)
    owners = None if picks.owners is None else picks.owners[order]
    return Nodes(picks.neighbors[order], offsets, owners)


def _distinct_picks(backend: Backend, picks: Picks, rule: Rule) -> Nodes:
    device, schema = backend.snapshot.device, backend.snapshot.schema
    nobody = Nodes.none(schema, rule.disjoint).on(device)
    found = Nodes(picks.neighbors, picks.offsets, picks.owners)
    return backend.number(nobody, found, schema.ends(rule.direction)[1])[0]
