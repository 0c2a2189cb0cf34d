"""Lay checked edges out as a graph. Every builder ends here."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from ..engine import grouping
from ..engine.devices import Array, Device
from ..engine.errors import InvalidValueError
from ..engine.grouping import offsets_of
from ..engine.schema import Schema, Triple, TypeName
from ..engine.topology import Topology
from .features import Feature, FeatureSet, Rows
from .graph import Graph
from .labels import Labels, NodeLabels
from .tensors import gather_rows

_MAX_NODES = 2**62


@dataclass(frozen=True)
class Relation:
    """The edges of one type."""

    sources: Array
    destinations: Array
    rows: Array | None = None  # of the table that holds their attributes

    def reversed(self) -> "Relation":
        return Relation(self.destinations, self.sources, self.rows)


@dataclass(frozen=True)
class Blueprint:
    counts: Mapping[TypeName, int]
    relations: Mapping[Triple, Relation]
    device: Device
    add_reverse: bool = False
    undirected: bool = False
    labels: Mapping[TypeName, Labels] | None = None
    attributes: Mapping[Hashable, Array] | None = None
    library: str = "pandas"


def assemble(plan: Blueprint) -> Graph:
    pieces, reverse_etypes = _with_reverses(plan)
    schema, device = Schema.sorted(plan.counts, pieces), plan.device
    if sum(plan.counts.values()) > _MAX_NODES:
        raise InvalidValueError(
            f"{sum(plan.counts.values()):,} nodes are past the limit of 2**62. "
            "If the ids have large gaps, build with from_edgelist, which renumbers them."
        )
    ordered = [piece for triple in schema.triples for piece in pieces[triple]]
    node_offsets = offsets_of([plan.counts[name] for name in schema.node_types])
    edge_offsets = offsets_of([sum(len(p.sources) for p in pieces[t]) for t in schema.triples])
    dtype = grouping.index_dtype(int(node_offsets[-1]))

    def joined(parts: list[Array], dtype: type) -> Array:
        flat, at = device.xp.empty(int(edge_offsets[-1]), dtype), 0
        for part in parts:
            flat[at : at + len(part)] = device.put(part)
            at += len(part)
        return flat

    with device.activate():
        sources = joined([piece.sources for piece in ordered], dtype)
        destinations = joined([piece.destinations for piece in ordered], dtype)
        edge_features = FeatureSet("edge", edge_offsets, device)
        if plan.attributes:
            rows = joined([piece.rows for piece in ordered], np.int64)
            for name, values in plan.attributes.items():
                edge_features.features[name] = Feature(
                    Rows(gather_rows(values, rows), edge_offsets)
                )
        device.synchronize()
    return Graph(
        Topology(schema, node_offsets, edge_offsets, sources, destinations, device),
        FeatureSet("node", node_offsets, device),
        edge_features,
        NodeLabels([plan.labels[name] for name in schema.node_types]) if plan.labels else None,
        reverse_etypes,
        plan.library,
    )


def _with_reverses(plan: Blueprint) -> tuple[dict[Triple, list[Relation]], dict[Triple, Triple]]:
    if plan.add_reverse and plan.undirected:
        raise InvalidValueError(
            "add_reverse and undirected would each add the reversed edges. Choose one."
        )
    pieces = {triple: [relation] for triple, relation in plan.relations.items()}
    reverse_etypes: dict[Triple, Triple] = {}
    for triple, relation in plan.relations.items():
        source, name, destination = triple
        if plan.undirected:
            if source != destination:
                raise InvalidValueError(
                    f"{triple!r} joins two node types, so it cannot be undirected. "
                    "Use add_reverse instead."
                )
            pieces[triple].append(relation.reversed())
        elif plan.add_reverse:
            reverse = destination, f"rev_{name}", source
            if reverse in pieces:
                raise InvalidValueError(
                    f"add_reverse would add {reverse!r}, which the graph already has. "
                    "Drop or rename that type."
                )
            pieces[reverse] = [relation.reversed()]
            reverse_etypes |= {triple: reverse, reverse: triple}
    return pieces, reverse_etypes
