"""The one step by which every graph grows."""

import contextlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import InvalidValueError, SamplingError
from ..core.schema import Triple, TypeName, name_order
from ..engine.backends.automatic import is_small
from ..engine.growth import Ends, Growth, grow
from ..engine.snapshot import Naming
from ..graphs.contents import GraphData
from ..graphs.graph import data_of
from ..graphs.labels.lookup import Labels, NodeLabels
from ..sampling.edge_values import edge_values, followed_values
from .features import extended

Columns = Mapping[Hashable, Any]


@dataclass
class Additions:
    """What a graph gains. Only the types that gain something are named."""

    counts: dict[TypeName, int] = field(default_factory=dict)  # the sizes afterwards
    labels: dict[TypeName, Labels] = field(default_factory=dict)  # all of a type's, afterwards
    edges: dict[Triple, Ends] = field(default_factory=dict)
    node_columns: dict[TypeName, Columns] = field(default_factory=dict)
    edge_columns: dict[Triple, Columns] = field(default_factory=dict)
    reverse_types: dict[Triple, Triple] = field(default_factory=dict)

    def add_edges(self, triple: Triple, ends: Ends, columns: Columns, with_reverse: bool) -> None:
        self.edges[triple], self.edge_columns[triple] = ends, columns
        if with_reverse:
            reverse = triple[2], f"rev_{triple[1]}", triple[0]
            self.edges[reverse], self.edge_columns[reverse] = ends[::-1], columns
            self.reverse_types |= {triple: reverse, reverse: triple}


def growing_data(g: Any) -> GraphData:
    if (graph := data_of(g)).is_partitioned:
        raise InvalidValueError(
            "A partitioned graph cannot grow. Append to its store, and partition that."
        )
    return graph


def grown(graph: GraphData, new: Additions, recipe: Any, as_dgl: bool = False) -> GraphData:
    """Return the graph with `new`. Rows that a feature lacks are 0 `as_dgl`, or else missing."""
    old, device = graph.snapshot, graph.device
    counts = dict(zip(old.schema.node_types, old.node_counts, strict=True)) | new.counts
    edges = {triple: (device.put(u), device.put(v)) for triple, (u, v) in new.edges.items()}
    pairs = {**old.naming.reverse_types, **new.reverse_types}
    growth = grow(
        old, counts, edges, Naming(_labels(graph, new, counts), pairs, old.naming.library, recipe)
    )
    after, names = growth.new, growth.new.schema
    result = GraphData(
        after,
        extended(
            graph.node_features,
            old.schema.node_types,
            names.node_types,
            after.node_offsets,
            new.node_columns,
            as_dgl,
        ),
        extended(
            graph.edge_features,
            old.schema.triples,
            names.triples,
            after.edge_offsets,
            new.edge_columns,
            as_dgl,
        ),
    )
    result.prepared = graph.prepared
    _inherit_tables(graph, result, growth)
    return result


def _labels(graph: GraphData, new: Additions, counts: Mapping[TypeName, int]) -> NodeLabels | None:
    if graph.labels is None and not new.labels:
        return None
    kept = (
        dict(zip(graph.schema.node_types, graph.labels.by_type, strict=True))
        if graph.labels
        else {}
    )
    known = kept | new.labels
    return NodeLabels(
        [known.get(name) or Labels(range(counts[name])) for name in sorted(counts, key=name_order)]
    )


def _inherit_tables(graph: GraphData, result: GraphData, growth: Growth) -> None:
    old = growth.old
    if is_small(growth.new) or not old.num_edges:  # building anew is quicker than compiling
        return
    from ..engine.backends.inheritance import inherit_adjacency, inherit_values

    for direction in "in", "out":
        if ("table", direction) in old.cache or old.saved_adjacency(direction):
            inherit_adjacency(growth, direction)
    for values in followed_values(graph):
        for direction in "in", "out":
            if (old.device, direction) in values.cache:
                now = None
                with contextlib.suppress(SamplingError):  # a sample reports it, if one needs them
                    now = edge_values(result, values.names, direction)[0]
                if now is not None and (old.device, direction) not in now.cache:
                    inherit_values(growth, direction, values, now)
