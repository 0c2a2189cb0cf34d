"""A link batch's negative pairs as a graph, and the positive edge that each belongs to."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..engine.devices import Array, to_host
from ..engine.errors import InvalidValueError
from ..engine.grouping import spread
from ..engine.ids import host_ids
from ..engine.seeds import flatten
from ..graphs.derived import with_ends
from ..graphs.features import FeatureSet
from ..graphs.graph import Graph
from ..graphs.pairs import end_counts


def negative_graph(graph: Graph, pairs: Any) -> Graph:
    sources, destinations = {}, {}
    for name, (u, v) in (pairs if isinstance(pairs, Mapping) else {None: pairs}).items():
        t = graph._schema.edge_type(name)
        counts = end_counts(graph, t)
        sources[t] = host_ids(u, counts[0], "negative source")
        destinations[t] = host_ids(v, counts[1], "negative destination")
        if len(sources[t]) != len(destinations[t]):
            raise InvalidValueError(
                f"The negative sampler gave {len(sources[t]):,} sources and "
                f"{len(destinations[t]):,} destinations. Give as many of each."
            )
    (u, offsets), (v, _) = (
        flatten(end, len(graph._schema.triples)) for end in (sources, destinations)
    )
    device = graph._device
    return with_ends(graph, (device.put(u), device.put(v)), FeatureSet("edge", offsets, device))


def positives_of(pairs: Graph, positives: Graph) -> Array:
    """For each pair, its positive edge.

    A type's pairs are shared out in order (0, 0, 1, 1), unless only dealing them in rounds
    (0, 1, 0, 1) lets each pair keep an end of its positive.
    """
    offsets, firsts = pairs._topology.edge_offsets, positives._topology.edge_offsets
    sizes, counts = np.diff(offsets), np.diff(firsts)
    if len(orphans := np.flatnonzero((sizes > 0) & (counts == 0))):
        raise InvalidValueError(
            f"The negatives of {pairs._schema.triples[orphans[0]]!r} have no positive edge to "
            "take their time from. Draw negatives only for the batch's types."
        )
    t = spread(np.arange(len(sizes)), offsets, pairs.num_edges(), np)
    ranks = np.arange(len(t)) - offsets[t]
    in_order, in_rounds = firsts[t] + ranks * counts[t] // sizes[t], firsts[t] + ranks % counts[t]
    own, true = (
        np.stack([to_host(end) for end in g._topology.ends("out")]) for g in (pairs, positives)
    )
    fits = [(own == true[:, layout]).any(axis=0).all() for layout in (in_order, in_rounds)]
    return in_rounds if fits == [False, True] else in_order
