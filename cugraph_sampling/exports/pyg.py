"""Converts a graph to PyG's `Data` or `HeteroData`. The drop-in's batches follow the same rules."""

from collections.abc import Hashable, Mapping
from itertools import starmap
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData

from ..core.errors import InvalidValueError, listing, unknown_name
from ..core.schema import DEFAULT_EDGE_TYPE, DEFAULT_NODE_TYPE, Schema
from ..graphs.build.recipes import linking_tables
from ..graphs.contents import GraphData
from ..graphs.features.sets import FeatureSet, unshared
from .values import exported

_PLAIN = ((DEFAULT_NODE_TYPE, DEFAULT_EDGE_TYPE, DEFAULT_NODE_TYPE),)
LINKING_TABLES = "_linking_tables"  # PyG copies a private attribute, and lists it nowhere
_TAKEN = {"edge_index", "num_nodes", "num_edges"}


class PygTypes:
    """The types as PyG knows them, which is by text alone."""

    def __init__(self, schema: Schema) -> None:
        self.nodes: list[Hashable] = list(map(str, schema.node_types))
        self.edges: list[tuple[str, ...]] = [tuple(map(str, triple)) for triple in schema.triples]
        own = *schema.node_types, *schema.triples
        self.ours: dict[Hashable, Any] = dict(zip([*self.nodes, *self.edges], own, strict=True))
        if len(self.ours) < len(own):
            raise InvalidValueError(
                "Two types differ only as text and integer. Rename one for PyG."
            )

    def by_our_names(self, given: Any) -> Any:
        if type(given) is not dict and not isinstance(given, Mapping):
            return given
        return {self.ours.get(name, name): part for name, part in given.items()}

    def node_type(self, name: object) -> str:
        if str(name) not in self.nodes:
            raise unknown_name("node type", name, self.nodes)
        return str(name)

    def edge_type(self, name: object, may_be_new: bool = False) -> Any:
        """Return the triple for a triple, a name, or as in PyG a pair of node types."""
        parts = tuple(map(str, name if isinstance(name, tuple | list) else [name]))
        if parts in self.ours:
            return parts
        found = [triple for triple in self.edges if parts in (triple[::2], triple[1:2])]
        if len(found) > 1:
            raise InvalidValueError(f"{name!r} is ambiguous. Give one of: {listing(found)}.")
        if not found and may_be_new and len(parts) in (2, 3):
            middle = parts[1] if len(parts) == 3 else "to"
            return self.node_type(parts[0]), middle, self.node_type(parts[-1])
        if not found:
            raise unknown_name("edge type", name, self.edges)
        return found[0]


def to_pyg(graph: GraphData) -> Data | HeteroData:
    """Return all of the graph. Tensors are shared."""
    import pandas as pd

    typed, types = is_typed(graph.schema), PygTypes(graph.schema)
    data = HeteroData() if typed else Data()
    if tables := linking_tables(graph.snapshot.naming.recipe):
        setattr(data, LINKING_TABLES, list(map(str, tables)))
    nodes, edges = stores_of(data, types, typed)
    is_guessed = not typed and graph.snapshot.num_nodes == graph.snapshot.num_edges > 0
    for store, count in zip(nodes, graph.snapshot.node_counts, strict=True):
        store.num_nodes = count
    for t, store in enumerate(edges):
        store.edge_index = torch.stack(graph.tensors_of(t))
    for features, stores in (graph.node_features, nodes), (graph.edge_features, edges):
        for t, store in enumerate(stores):
            for name in features.names(t):
                values = unshared(features.read(name, t))
                if not (isinstance(values, np.memmap) and values.dtype.kind in "biuf"):
                    values = exported(values, features)
                if isinstance(values, np.ndarray) and not isinstance(values, np.memmap):
                    # PyG's loaders fail on a list or an array of text, but pass this on.
                    rows = values if values.ndim == 1 else list(values)
                    values = pd.Index(rows, dtype=object, tupleize_cols=False)
                key = attribute_name(graph, typed, features, name)
                store[_unmistakable(graph, features, key) if is_guessed else key] = values
    return data


def is_typed(schema: Schema) -> bool:
    """Return whether a graph becomes a `HeteroData`, as any graph with named types does."""
    return not (schema.is_homogeneous and schema.triples == _PLAIN)


def stores_of(data: Data | HeteroData, types: PygTypes, typed: bool) -> tuple[list[Any], list[Any]]:
    """Return the stores of the node types and of the edge types, in the graph's order."""
    if not typed:
        return [data._store], [data._store]
    nodes = list(map(data.get_node_store, types.nodes))
    return nodes, list(starmap(data.get_edge_store, types.edges))


def attribute_name(graph: GraphData, typed: bool, features: FeatureSet, name: Hashable) -> str:
    """A `Data` has one set of names, so an edge feature that nodes have too gets "edge_"."""
    key, is_taken = str(name), name in _TAKEN
    if not typed and features is graph.edge_features and graph.node_features.has(name, 0):
        key = f"edge_{name}"
        is_taken = key in _TAKEN or graph.node_features.has(key, 0) or features.has(key, 0)
    if is_taken:
        raise InvalidValueError(
            f"The {features.noun} feature {name!r} would be PyG's {key!r}, which is taken. "
            "Rename that feature."
        )
    return key


def _unmistakable(graph: GraphData, features: FeatureSet, key: str) -> str:
    """With as many nodes as edges, PyG gives the edges each attribute with "edge" in its name."""
    if features is graph.node_features and "edge" in key:
        raise InvalidValueError(
            f"With as many nodes as edges, PyG would take the node feature {key!r} for the edges'. "
            "Give it a name without 'edge', or give our loaders the graph itself."
        )
    if features is graph.node_features or "edge" in key:
        return key
    if (renamed := f"edge_{key}") in _TAKEN or features.has(renamed, 0):
        raise InvalidValueError(
            f"With as many nodes as edges, the edge feature {key!r} would be PyG's {renamed!r}, "
            "which is taken. Rename that feature."
        )
    return renamed
