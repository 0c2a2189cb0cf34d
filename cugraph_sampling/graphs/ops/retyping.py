"""Graphs with the same edges under other types, as in DGL."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ...core import grouping
from ...core.devices import Array
from ...core.errors import InvalidTypeError, InvalidValueError
from ...core.grouping import offsets_of, rows_in_groups, spread
from ...core.ids import is_tensor
from ...core.schema import DEFAULT_EDGE_TYPE, DEFAULT_NODE_TYPE, EdgeType, Schema, Triple
from ...engine.snapshot import Naming, Snapshot
from ..block import Block
from ..contents import Contents, GraphData
from ..features.regrouping import of_types, regrouped
from ..features.sets import NID, NTYPE, FeatureSet
from ..features.tensors import torch
from ..graph import Graph, data_of
from ..typed_edges import contents_of
from .derived import handed_out, without_features


def reverse(g: Graph, copy_ndata: bool = True, copy_edata: bool = False) -> Graph:
    """With every edge, and so every triple, turned round. Edges keep their ids."""
    graph = without_features(data_of(g), copy_ndata, copy_edata)
    naming, types = graph.snapshot.naming, {t[::-1]: n for n, t in enumerate(graph.schema.triples)}
    pairs = {one[::-1]: other[::-1] for one, other in naming.reverse_types.items()}
    schema = Schema.sorted(graph.schema.node_types, types)
    naming = naming._replace(reverse_types=pairs, recipe=None)
    return Graph(_retyped(graph, schema, types, graph.node_features.copy(), naming, turned=True))


def edge_type_subgraph(
    graph: Graph, etypes: Sequence[EdgeType], output_device: Any = None
) -> Graph:
    """The edges of `etypes`, and all nodes of the types that they join."""
    data = data_of(graph)
    if isinstance(etypes, str):
        raise InvalidTypeError(f"etypes takes a list of edge types, such as [{etypes!r}].")
    types = {data.schema.triples[t]: t for t in map(data.schema.edge_type, etypes)}
    schema, naming = Schema.sorted((), types), data.snapshot.naming
    kept = list(map(data.schema.node_type, schema.node_types))
    naming = naming._replace(
        labels=data.labels and data.labels.of_types(kept),
        reverse_types={a: b for a, b in naming.reverse_types.items() if a in types and b in types},
        recipe=None,
    )
    result = _retyped(data, schema, types, of_types(data.node_features, kept), naming)
    return handed_out(result, output_device)


def block_to_graph(block: Block) -> Graph:
    """A graph in which each node type stands twice, with "_src" and "_dst" after its name."""
    if not isinstance(block, Block):
        raise InvalidTypeError(f"Expected a Block, not a {type(block).__name__}.")
    data, nodes = contents_of(block), dict[str, Any]()
    sides = zip(("src", "dst"), (block.srctypes, block.dsttypes), data.feature_sets, strict=False)
    for side, names, features in sides:
        nodes |= {f"{name}_{side}": (features, data.schema.node_type(name)) for name in names}
    types: dict[Triple, int] = {
        (f"{u}_src", name, f"{v}_dst"): t for t, (u, name, v) in enumerate(data.schema.triples)
    }
    schema = Schema.sorted(nodes, types)
    features = regrouped([nodes[str(name)] for name in schema.node_types], data.source_features)
    return Graph(_retyped(data, schema, types, features, Naming()))


def to_homogeneous(
    G: Graph,
    ndata: Sequence[Hashable] | None = None,
    edata: Sequence[Hashable] | None = None,
    store_type: bool = True,
    return_count: bool = False,
) -> Any:
    """One graph of all nodes and all edges, type after type, with the features named.

    `NTYPE` and `ETYPE` hold each one's index in `ntypes` and `canonical_etypes`, and `NID` and
    `EID` its id there. With `return_count`, two lists of the types' sizes follow the graph.
    """
    graph = data_of(block_to_graph(G) if isinstance(G, Block) else G)
    old, device = graph.snapshot, graph.device
    dtype, total = grouping.index_dtype(old.num_nodes), old.num_edges
    with device.building():
        u, v = (
            ids.astype(dtype)
            + spread(old.node_offsets[types].astype(dtype), old.edge_offsets, total, device.xp)
            for ids, types in zip(old.ends("out"), old.schema.ends("out"), strict=True)
        )
        nodes = _joined(graph.node_features, ndata, store_type)
        edges = _joined(graph.edge_features, edata, store_type)
    schema = Schema.sorted((), [(DEFAULT_NODE_TYPE, DEFAULT_EDGE_TYPE, DEFAULT_NODE_TYPE)])
    result = Graph(
        GraphData(Snapshot(schema, nodes.offsets, edges.offsets, (u, v), device), nodes, edges)
    )
    return (
        (result, [*old.node_counts], np.diff(old.edge_offsets).tolist()) if return_count else result
    )


def _joined(features: FeatureSet, names: Any, store_type: bool) -> FeatureSet:
    offsets, xp, total = features.offsets, features.device.xp, features.size(None)
    result = FeatureSet(features.noun, offsets_of([total]), features.device)
    for name in [names] if isinstance(names, str) else names or ():
        groups = np.flatnonzero(np.diff(offsets)).tolist() or [0]
        parts = [features.read(name, group) for group in groups]
        if len(forms := {(tuple(part.shape[1:]), str(part.dtype)) for part in parts}) > 1:
            raise InvalidValueError(
                f"The {features.noun} feature {name!r} has rows of several forms: {sorted(forms)}. "
                "Give all types one shape and dtype."
            )
        join = torch().cat if all(map(is_tensor, parts)) else np.concatenate
        result.write(name, 0, join(parts))
    result.write(NID, 0, rows_in_groups(offsets, xp))
    if store_type:
        result.write(NTYPE, 0, spread(np.arange(len(offsets) - 1), offsets, total, xp))
    return result


def _retyped(
    old: Contents,
    schema: Schema,
    types: Mapping[Triple, int],
    nodes: FeatureSet,
    naming: Naming,
    turned: bool = False,
) -> GraphData:
    """`types` has the old edge type that each new triple stands for."""
    order, xp = [types[triple] for triple in schema.triples], old.device.xp
    dtype, edges = grouping.index_dtype(nodes.size(None)), of_types(old.edge_features, order)
    with old.device.building():
        parts: list[tuple[Array, Array]] = [(xp.empty(0, dtype),) * 2, *map(old.ends_of, order)]
        u, v = (xp.concatenate(end).astype(dtype, copy=False) for end in zip(*parts, strict=True))
    ends = (v, u) if turned else (u, v)
    return GraphData(
        Snapshot(schema, nodes.offsets, edges.offsets, ends, old.device, naming), nodes, edges
    )
