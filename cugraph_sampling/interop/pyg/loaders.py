"""PyG's two neighbor loaders, on our sampler."""

import copy
from dataclasses import replace as replaced
from typing import Any

import torch
from torch_geometric.data import HeteroData
from torch_geometric.loader import LinkLoader, NodeLoader
from torch_geometric.loader.utils import filter_edge_store_

from ...core.errors import InvalidValueError
from ...graphs.graph import Graph, data_of
from .graphs import TypeNames, as_pyg_times, fill_batch, outline_of
from .sampler import NeighborSampler


class NeighborLoader(NodeLoader):  # type: ignore[misc]
    """PyG's `NeighborLoader`, with the same arguments and batches. `data` may be our `Graph`."""

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        input_nodes: Any = None,
        input_time: Any = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: str | None = None,
        weight_attr: str | None = None,
        transform: Any = None,
        transform_sampler_output: Any = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: Any = None,
        directed: bool = True,
        **kwargs: Any,
    ) -> None:
        if input_time is not None and time_attr is None:
            raise InvalidValueError("input_time needs time_attr, the name of the graph's times.")
        rules = subgraph_type, replace, disjoint, temporal_strategy, time_attr, weight_attr
        sampler = neighbor_sampler or NeighborSampler(
            data, num_neighbors, *rules, directed=directed
        )
        hooks = transform, transform_sampler_output, filter_per_worker
        self.graph, data = (data, outline_of(data)) if isinstance(data, Graph) else (None, data)
        input_time = as_pyg_times(input_time, "input_time")
        super().__init__(data, sampler, input_nodes, input_time, *hooks, **kwargs)

    def filter_fn(self, out: Any) -> Any:
        return _batch_of(self, NodeLoader.filter_fn, self.node_sampler, out)


class LinkNeighborLoader(LinkLoader):  # type: ignore[misc]
    """PyG's `LinkNeighborLoader`, with the same arguments and batches. `data` may be our `Graph`."""

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        edge_label_index: Any = None,
        edge_label: Any = None,
        edge_label_time: Any = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        neg_sampling: Any = None,
        neg_sampling_ratio: float | None = None,
        time_attr: str | None = None,
        weight_attr: str | None = None,
        transform: Any = None,
        transform_sampler_output: Any = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: Any = None,
        directed: bool = True,
        **kwargs: Any,
    ) -> None:
        if (edge_label_time is None) != (time_attr is None):
            missing = "time_attr" if time_attr is None else "edge_label_time"
            raise InvalidValueError(
                f"{missing!r} is not set. Give both edge_label_time and time_attr, or neither."
            )
        rules = subgraph_type, replace, disjoint, temporal_strategy, time_attr, weight_attr
        sampler = neighbor_sampler or NeighborSampler(
            data, num_neighbors, *rules, directed=directed
        )
        self.graph, data = (data, outline_of(data)) if isinstance(data, Graph) else (None, data)
        if self.graph is not None:
            edge_label_index = _with_all_edges(self.graph, data, edge_label_index)
        edge_label_time = as_pyg_times(edge_label_time, "edge_label_time")
        labels = edge_label_index, edge_label, edge_label_time, neg_sampling, neg_sampling_ratio
        hooks = transform, transform_sampler_output, filter_per_worker
        super().__init__(data, sampler, *labels, *hooks, **kwargs)

    def filter_fn(self, out: Any) -> Any:
        return _batch_of(self, LinkLoader.filter_fn, self.link_sampler, out)


def _with_all_edges(g: Graph, outline: Any, asked: Any) -> Any:
    """Where PyG would take a type's edges from the outline, which has none, give the graph's."""
    if not isinstance(outline, HeteroData):
        return g.edge_index() if asked is None else asked
    name = (
        asked[0]
        if isinstance(asked, tuple | list) and len(asked) == 2 and asked[1] is None
        else asked
    )
    if isinstance(name, str) or (isinstance(name, tuple | list) and isinstance(name[-1], str)):
        triple = outline._to_canonical(*([name] if isinstance(name, str) else name))
        return triple, g.edge_index(TypeNames(data_of(g).schema).ours.get(triple, name))
    return asked


def _batch_of(loader: Any, filter_fn: Any, sampler: Any, out: Any) -> Any:
    untransformed = copy.copy(loader)
    untransformed.transform = None
    batch = _filtered(untransformed, filter_fn, sampler, out)
    if loader.graph is not None:
        fill_batch(loader.graph, batch)
    return batch if loader.transform is None else loader.transform(batch)


def _filtered(loader: Any, filter_fn: Any, sampler: Any, out: Any) -> Any:
    """PyG's `filter_fn`, but with the edge stores filled here: its lookups by type are slow."""
    data = loader.data
    plain = isinstance(sampler, NeighborSampler) and not loader.transform_sampler_output
    if not (plain and isinstance(data, HeteroData)):
        return filter_fn(loader, out)
    loader.data = object.__new__(type(data))  # the nodes alone; the loader is a private copy
    vars(loader.data).update(vars(data), _edge_store_dict={})
    batch = filter_fn(loader, replaced(out, row={}, col={}, edge={}, num_sampled_edges=None))

    label_stores, stores = dict(batch._edge_store_dict), batch._edge_store_dict
    stores.clear()
    for triple, whole in data._edge_store_dict.items():
        stores[triple] = store = copy.copy(whole)
        store._parent, fields = batch, store._mapping
        ends, ids = (out.row[triple], out.col[triple]), out.edge[triple]
        if len(fields) == 1 and "edge_index" in fields:
            fields["edge_index"] = torch.stack(ends)
        else:
            filter_edge_store_(whole, store, *ends, ids)
        if ids is not None:
            fields.setdefault("e_id", ids)
        if out.num_sampled_edges:
            fields["num_sampled_edges"] = out.num_sampled_edges[triple]
    for triple, labels in label_stores.items():
        batch[triple].update(labels)
    return batch
