"""PyG's two neighbor loaders, on our sampler."""

import copy
from dataclasses import replace as replaced
from typing import Any

import torch
from torch_geometric.data import HeteroData
from torch_geometric.loader import LinkLoader, NodeLoader
from torch_geometric.loader.utils import filter_edge_store_

from ...core.errors import InvalidValueError
from .sampler import NeighborSampler


class NeighborLoader(NodeLoader):  # type: ignore[misc]
    """PyG's `NeighborLoader`, with the same arguments and batches."""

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
        super().__init__(data, sampler, input_nodes, input_time, *hooks, **kwargs)

    def filter_fn(self, out: Any) -> Any:
        return _batch_of(self, NodeLoader.filter_fn, self.node_sampler, out)


class LinkNeighborLoader(LinkLoader):  # type: ignore[misc]
    """PyG's `LinkNeighborLoader`, with the same arguments and batches."""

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
        labels = edge_label_index, edge_label, edge_label_time, neg_sampling, neg_sampling_ratio
        hooks = transform, transform_sampler_output, filter_per_worker
        super().__init__(data, sampler, *labels, *hooks, **kwargs)

    def filter_fn(self, out: Any) -> Any:
        return _batch_of(self, LinkLoader.filter_fn, self.link_sampler, out)


def _batch_of(loader: Any, filter_fn: Any, sampler: Any, out: Any) -> Any:
    """PyG's `filter_fn`, but with the edge stores filled here: its lookups by type are slow."""
    data = loader.data
    plain = isinstance(sampler, NeighborSampler) and not loader.transform_sampler_output
    if not (plain and isinstance(data, HeteroData)):
        return filter_fn(loader, out)
    nodes_only = copy.copy(loader)
    nodes_only.data, nodes_only.transform = object.__new__(type(data)), None
    vars(nodes_only.data).update(vars(data), _edge_store_dict={})
    batch = filter_fn(nodes_only, replaced(out, row={}, col={}, edge={}, num_sampled_edges=None))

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
    return batch if loader.transform is None else loader.transform(batch)
