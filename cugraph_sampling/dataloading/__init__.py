"""Samplers and the loader. `cugraph_sampling.dataloading` stands in for `dgl.dataloading`."""

from ..graphs.features import LazyFeature
from ..graphs.lazy import (
    set_dst_lazy_features,
    set_edge_lazy_features,
    set_node_lazy_features,
    set_src_lazy_features,
)
from .base import BlockSampler, Sampler
from .batching import ClassBalancedBatchSampler, StratifiedBatchSampler, WeightedBatchSampler
from .loader import DataLoader
from .neighbor import MultiLayerFullNeighborSampler, MultiLayerNeighborSampler, NeighborSampler

__all__ = [
    "BlockSampler",
    "ClassBalancedBatchSampler",
    "DataLoader",
    "LazyFeature",
    "MultiLayerFullNeighborSampler",
    "MultiLayerNeighborSampler",
    "NeighborSampler",
    "Sampler",
    "StratifiedBatchSampler",
    "WeightedBatchSampler",
    "set_dst_lazy_features",
    "set_edge_lazy_features",
    "set_node_lazy_features",
    "set_src_lazy_features",
]
