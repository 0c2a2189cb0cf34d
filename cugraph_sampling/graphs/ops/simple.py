"""Graphs without parallel edges, as in DGL."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ...core.arguments import one_of
from ...core.devices import Array
from ...core.errors import InvalidTypeError
from ...core.grouping import counts_of, offsets_of
from ...core.ids import is_tensor
from ..contents import GraphData
from ..features.tensors import Tensor, copied_ids, torch
from ..graph import Graph, data_of
from .derived import with_edges, without_features
from .queries import pair_keys
from .transforms import add_reverse_edges


def to_simple(
    g: Graph,
    return_counts: Hashable | None = "count",
    writeback_mapping: bool = False,
    copy_ndata: bool = True,
    copy_edata: bool = False,
    aggregator: str = "arbitrary",
) -> Any:
    """With one edge for each pair that a type joins, ordered by source and then destination.

    The edge feature `return_counts` says how many edges each stands for. With `copy_edata` it gets
    the first one's features, or their "sum" (int64 for any integers) or "mean". With
    `writeback_mapping`, each old edge's new id follows the graph: one tensor, or a dict by triple.
    """
    one_of(aggregator, "aggregator", ("arbitrary", "sum", "mean"))
    graph = without_features(data_of(g), copy_ndata, copy_edata)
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
    if not writeback_mapping:
        return Graph(result)
    mapping = {triple: copied_ids(ids) for triple, (_, ids, _) in zip(triples, merged, strict=True)}
    return Graph(result), mapping[triples[0]] if len(triples) == 1 else mapping


def to_bidirected(g: Graph, copy_ndata: bool = False, readonly: Any = None) -> Graph:
    """With each edge in both directions, once, and without edge features."""
    simple: Graph = to_simple(add_reverse_edges(g), None, copy_ndata=copy_ndata)
    return simple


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
