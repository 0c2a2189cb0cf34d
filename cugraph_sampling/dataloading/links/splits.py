"""Hold edges out for validation and test, leaving no trace of them in the training graph."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...api.graph import Graph, data_of
from ...core.devices import Array
from ...core.errors import InvalidValueError
from ...core.grouping import sorted_distinct
from ...core.keys import split_key_for
from ...core.schema import EdgeType
from ...graphs.features.tensors import to_tensor
from ...graphs.ops.pairs import TakenCells, end_counts, host_ends
from ...graphs.ops.transforms import without_edges
from ..batching.splits import split_positions
from .exclusion import type_pairs


def split_edges(
    g: Graph,
    etype: EdgeType | None,
    fractions: Sequence[float],
    random_state: int | None = None,
    *,
    reverse_etypes: Mapping[Any, Any] | None = None,
) -> tuple[Any, ...]:
    """`train, valid, test = split_edges(g, "treats", [0.8, 0.1, 0.1])`.

    The first fraction gives a graph with the same nodes, and each other one `(u, v)` tensors.
    Distinct pairs are split, so parallel edges go together. A held-out pair's reverse is dropped
    too: from the types in `reverse_etypes` (by default the graph's), and from any type that holds
    exactly this type's pairs turned round. If that is the type itself, pairs are unordered.
    """
    graph = data_of(g)
    edge_type, triples = graph.schema.edge_type(etype), graph.schema.triples
    width = max(end_counts(graph, edge_type)[1], 1)

    def cells(t: int, turned: bool) -> Array:
        u, v = host_ends(graph, t)[:: -1 if turned else 1]
        return u * width + v

    pairs = sorted_distinct(cells(edge_type, False))
    swapped = [t for t, triple in enumerate(triples) if triple[::-2] == triples[edge_type][::2]]
    reverses = type_pairs(graph, reverse_etypes).get(edge_type, set())
    for t in reverses.difference(swapped):
        raise InvalidValueError(
            f"{triples[t]!r} cannot be the reverse of {triples[edge_type]!r}. Fix reverse_etypes."
        )
    reverses |= {t for t in swapped if np.array_equal(sorted_distinct(cells(t, True)), pairs)}
    if edge_type in reverses:
        pairs = sorted_distinct(np.minimum(pairs, _turned(pairs, width)))
    elif edge_type in swapped and 2 * np.isin(_turned(pairs, width), pairs).sum() > len(pairs):
        warnings.warn(
            f"Most pairs of {triples[edge_type]!r} run both ways, but not all, so a held-out "
            "pair's reverse may stay. For unordered pairs, map it to itself in reverse_etypes.",
            stacklevel=2,
        )

    parts = split_positions(np.zeros(len(pairs), int), fractions, split_key_for(random_state))
    hidden = np.delete(pairs, parts[0])
    if edge_type in reverses:
        hidden = np.append(hidden, _turned(hidden, width))
    held = TakenCells.of(width, hidden)
    hit = {t: held.contains(cells(t, True)) for t in reverses}
    hit[edge_type] = held.contains(cells(edge_type, False))
    train = without_edges(graph, {t: np.flatnonzero(mask) for t, mask in hit.items()}, True)
    return Graph(train), *(
        tuple(to_tensor(graph.device.put(end)) for end in np.divmod(pairs[part], width))
        for part in parts[1:]
    )


def _turned(cells: Array, width: int) -> Array:
    return cells % width * width + cells // width
