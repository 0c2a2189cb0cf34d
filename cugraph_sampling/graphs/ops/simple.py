"""Graphs without parallel edges, as in DGL."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ...core.devices import Array
from ...core.errors import InvalidTypeError
from ...core.grouping import counts_of, offsets_of
from ...core.ids import is_tensor
from ..contents import GraphData
from ..features.tensors import Tensor, copied_ids, torch
from .derived import with_edges
from .queries import pair_keys


def without_parallel_edges(
    graph: GraphData, return_counts: Hashable | None, aggregator: str
) -> tuple[GraphData, list[Array]]:
    """Return the graph with one edge for each pair, and per type each old edge's new id."""
    xp, triples = graph.device.xp, graph.schema.triples
    with graph.device.building():
        merged = [_merged(graph, t) for t in range(len(triples))]
        firsts = xp.concatenate([xp.empty(0, np.int64), *(first for first, _, _ in merged)])
    result = with_edges(graph, firsts, offsets_of([len(first) for first, _, _ in merged]), False)
    for t, (_, new_ids, counts) in enumerate(merged):
        for name in graph.edge_features.names(t) if aggregator != "arbitrary" else ():
            values = _summed(graph.edge_features.read(name, t), name, new_ids, counts, aggregator)
            result.edge_features.write(name, t, values)
        if return_counts is not None:
            result.edge_features.write(return_counts, t, counts)
    return result, [new_ids for _, new_ids, _ in merged]


def _merged(graph: GraphData, edge_type: int) -> tuple[Array, Array, Array]:
    """Return each pair's first edge, each edge's pair, and each pair's number of edges."""
    xp, keys = graph.device.xp, pair_keys(graph, edge_type)
    _, firsts, pairs = xp.unique(keys, return_index=True, return_inverse=True)
    return firsts, pairs, counts_of(pairs, len(firsts), xp)


def _summed(values: Any, name: Hashable, pairs: Array, counts: Array, aggregator: str) -> Tensor:
    if not is_tensor(values):
        raise InvalidTypeError(
            f"The edge feature {name!r} holds {values.dtype}, which has no {aggregator}. "
            "Remove it first, or make it a tensor."
        )
    # In a narrow type a sum would wrap around or stall.
    wide = values.to(torch().promote_types(values.dtype, torch().int64))
    wide = wide.float() if wide.itemsize == 2 else wide
    sums = wide.new_zeros(len(counts), *values.shape[1:])
    sums = sums.index_add(0, copied_ids(pairs).to(values.device), wide)
    sizes = copied_ids(counts).to(values.device).view(-1, *[1] * (values.ndim - 1))
    result = sums if aggregator == "sum" else sums / sizes
    return result.to(values.dtype) if values.is_floating_point() else result
