"""Our graphs as PyG's `Data` and `HeteroData`: whole, or as an outline that a loader fills."""

from collections.abc import Collection, Mapping
from itertools import starmap
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData

from ...core.devices import Array
from ...core.errors import InvalidValueError
from ...core.ids import as_array, is_tensor
from ...core.schema import DEFAULT_EDGE_TYPE, DEFAULT_NODE_TYPE, Schema
from ...core.times import read_times
from ...graphs.features.sets import FeatureSet
from ...graphs.features.tensors import can_be_tensor, moved, to_tensor
from ...graphs.graph import Graph, data_of
from ..sources import read_pyg

_PLAIN = ((DEFAULT_NODE_TYPE, DEFAULT_EDGE_TYPE, DEFAULT_NODE_TYPE),)
_TAKEN = {"edge_index", "num_nodes"}


def is_typed(schema: Schema) -> bool:
    return not (schema.is_homogeneous and schema.triples == _PLAIN)


class TypeNames:
    """The types as PyG knows them, which is by text alone."""

    def __init__(self, schema: Schema) -> None:
        self.nodes: list[Any] = list(map(str, schema.node_types))
        self.edges: list[Any] = [tuple(map(str, triple)) for triple in schema.triples]
        own = *schema.node_types, *schema.triples
        self.ours: dict[Any, Any] = dict(zip(self.nodes + self.edges, own, strict=True))
        if len(self.ours) < len(own):
            raise InvalidValueError(
                "Two types differ only as text and integer. Rename one for PyG."
            )

    def by_our_names(self, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        return {self.ours.get(name, name): part for name, part in given.items()}


def graph_for(data: Any, needed: Collection[str]) -> tuple[Graph, bool]:
    """Return the graph to sample, and whether PyG sees it as one with types."""
    if isinstance(data, Graph):
        return data, is_typed(data_of(data).schema)
    return read_pyg(data, needed), hasattr(data, "edge_types")


def outline_of(g: Graph) -> Any:
    """Return the graph's types and sizes, with no edges and no features."""
    graph = data_of(g)
    data = HeteroData() if is_typed(graph.schema) else Data()
    nodes, edges = _stores(data, graph.schema)
    for store, count in zip(nodes, graph.snapshot.node_counts, strict=True):
        store.num_nodes = count
    for store in edges:
        store.edge_index = torch.empty(2, 0, dtype=torch.long, device=g.device)
    return data


def to_pyg(g: Graph) -> Any:
    graph, data = data_of(g), outline_of(g)
    nodes, edges = _stores(data, graph.schema)
    for t, store in enumerate(edges):
        store.edge_index = g.edge_index(graph.schema.triples[t])
    for features, stores in (graph.node_features, nodes), (graph.edge_features, edges):
        for t, store in enumerate(stores):
            for name in features.names(t):
                values = _for_pyg(features.read(name, t), features)
                # PyG's own loaders would fail on a list as long as the nodes, but pass a dict on.
                store[_attribute(g, features, name)] = (
                    values if is_tensor(values) else {"values": values}
                )
    return data


def fill_batch(g: Graph, batch: Any) -> None:
    """Give a batch of the outline its rows of the graph's features."""
    graph = data_of(g)
    nodes, edges = _stores(batch, graph.schema)
    for features, stores, key in (
        (graph.node_features, nodes, "n_id"),
        (graph.edge_features, edges, "e_id"),
    ):
        for t, store in enumerate(stores) if features.features else ():
            for name in features.names(t) if key in store else ():
                rows = features.features[name].load(t, as_array(store[key]))
                store.setdefault(_attribute(g, features, name), _for_pyg(rows, features))


def as_pyg_times(times: Any, what: str) -> Any:
    if times is None or is_tensor(times):
        return times
    return torch.from_numpy(_as_numbers(read_times(times, what)).copy())


def _stores(data: Any, schema: Schema) -> tuple[list[Any], list[Any]]:
    if not is_typed(schema):
        return [data._store], [data._store]
    types = TypeNames(schema)
    return list(map(data.get_node_store, types.nodes)), list(
        starmap(data.get_edge_store, types.edges)
    )


def _attribute(g: Graph, features: FeatureSet, name: Any) -> str:
    """A `Data` has one set of names, so an edge feature that nodes have too gets "edge_"."""
    graph = data_of(g)
    if name in _TAKEN:
        raise InvalidValueError(f"PyG has its own use for the name {name!r}. Rename that feature.")
    is_shared = (
        features.noun == "edge" and not is_typed(graph.schema) and graph.node_features.has(name, 0)
    )
    return f"edge_{name}" if is_shared else str(name)


def _for_pyg(values: Any, features: FeatureSet) -> Any:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufcmM":
        values = _as_numbers(values)
        values = (
            values if can_be_tensor(values) else np.array(values, values.dtype.newbyteorder("="))
        )
    return moved(to_tensor(values) if can_be_tensor(values) else values, features.device)


def _as_numbers(values: Array) -> Array:
    """Datetimes become nanoseconds since 1970, and spans of time nanoseconds."""
    if values.dtype.kind not in "mM":
        return values
    import pandas as pd

    try:
        return pd.Index(values.ravel()).as_unit("ns").asi8.reshape(values.shape)
    except (OverflowError, ValueError) as error:
        raise InvalidValueError(
            f"PyG gets times as nanoseconds, but {error}. Use numbers."
        ) from None
