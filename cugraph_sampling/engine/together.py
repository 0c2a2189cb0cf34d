"""Sample several batches on a GPU with the launches and waits of one.

Each batch has its own groups of nodes and of edges, and its own keys, so it gets the bits that it
would get alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.devices import Array
from ..core.grouping import offsets_of
from .backends.protocol import Backend
from .fanout import HopFanout
from .hops import sample_layers
from .records import Layer, Nodes, Onward, Rule, Seeds

MOST_GROUPS = 2**16 - 1  # batches times edge types, which the GPU sorts by as 16 bits


class Batch(NamedTuple):
    seeds: Seeds
    rule: Rule  # the rules of batches may differ in their times alone
    stream: int


def sample_together(
    backend: Backend, batches: Sequence[Batch], fanouts: Sequence[HopFanout]
) -> Callable[[int], list[Layer]]:
    """Gives a function from a batch's index to its numbered layers. The fanouts are per type."""
    nodes, rule = [batch.seeds.nodes for batch in batches], batches[0].rule
    offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in nodes]))
    seeds = Seeds(
        Nodes(np.concatenate([part.ids for part in nodes]), offsets),
        any(batch.seeds.repeats for batch in batches),
    )
    if rule.latest is not None:
        rule = replace(rule, latest=np.concatenate([batch.rule.latest for batch in batches]))
    if rule.earliest is not None:
        rule = replace(rule, earliest=np.concatenate([batch.rule.earliest for batch in batches]))
    # Owners count the seeds of all batches, and each batch needs them from 0.
    first_owners = (offsets_of([len(part.ids) for part in nodes])[:-1] * rule.disjoint).tolist()
    keyed = [(batch.stream, first) for batch, first in zip(batches, first_owners, strict=True)]
    layers = sample_layers(backend, seeds, fanouts, rule, Onward.ALL_NODES, 0, keyed)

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
        picks = (replace(x.picks, owners=None).part(*own(x.picks.offsets, number)) for x in layers)
        return list(map(Layer, rows, picks, rows[1:]))

    return own_layers
