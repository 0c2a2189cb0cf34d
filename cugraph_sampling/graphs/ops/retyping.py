"""Make a graph with the same edges under other types."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from ...core import grouping
from ...core.devices import Array
from ...core.errors import InvalidTypeError, InvalidValueError
from ...core.grouping import offsets_of, rows_in_groups, spread
from ...core.ids import is_tensor
from ...core.schema import DEFAULT_EDGE_TYPE, DEFAULT_NODE_TYPE, EdgeType, Schema, Triple
from ...engine.snapshot import Naming, Snapshot
from ..build.recipes import derived_recipe, linking_tables
from ..contents import Contents, GraphData
from ..features.sets import NID, NTYPE, FeatureSet, of_types
from ..features.tensors import torch


def reversed_graph(graph: GraphData) -> GraphData:
    naming, types = graph.snapshot.naming, {t[::-1]: n for n, t in enumerate(graph.schema.triples)}
    pairs = {one[::-1]: other[::-1] for one, other in naming.reverse_types.items()}
    schema = Schema.sorted(graph.schema.node_types, types)
    naming = naming._replace(
        reverse_types=pairs, recipe=derived_recipe(linking_tables(naming.recipe))
    )
    return retyped(graph, schema, types, graph.node_features.copy(), naming, turned=True)


def with_edge_types(graph: GraphData, etypes: Sequence[EdgeType]) -> GraphData:
    if isinstance(etypes, str):
        raise InvalidTypeError(f"etypes takes a list of edge types, such as [{etypes!r}].")
    types = {graph.schema.triples[t]: t for t in map(graph.schema.edge_type, etypes)}
    schema, naming = Schema.sorted((), types), graph.snapshot.naming
    kept = list(map(graph.schema.node_type, schema.node_types))
    naming = naming._replace(
        labels=graph.labels and graph.labels.of_types(kept),
        reverse_types={a: b for a, b in naming.reverse_types.items() if a in types and b in types},
        recipe=derived_recipe(linking_tables(naming.recipe)),
    )
    return retyped(graph, schema, types, of_types(graph.node_features, kept), naming)


def of_one_type(
    graph: GraphData,
    ndata: Sequence[Hashable] | None,
    edata: Sequence[Hashable] | None,
    store_type: bool,
) -> GraphData:
    old, device = graph.snapshot, graph.device
    with device.building():
        ends = old.global_ends(grouping.index_dtype(old.num_nodes))
        nodes = _joined(graph.node_features, ndata, store_type)
        edges = _joined(graph.edge_features, edata, store_type)
    schema = Schema.sorted((), [(DEFAULT_NODE_TYPE, DEFAULT_EDGE_TYPE, DEFAULT_NODE_TYPE)])
    naming = Naming(origin=old.naming.origin)
    snapshot = Snapshot(schema, nodes.offsets, edges.offsets, ends, device, naming)
    return GraphData(snapshot, nodes, edges)


def _joined(features: FeatureSet, names: Sequence[Hashable] | None, store_type: bool) -> FeatureSet:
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


def retyped(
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
