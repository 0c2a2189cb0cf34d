"""Samplers and the loader. `cugraph_sampling.dataloading` stands in for `dgl.dataloading`."""

from ..core.absent import stands_in_for_dgl
from ..graphs.features.sets import LazyFeature
from . import negative_sampler
from .base import BlockSampler, Sampler
from .batching.samplers import (
    ClassBalancedBatchSampler,
    StratifiedBatchSampler,
    WeightedBatchSampler,
)
from .delivery import (
    set_dst_lazy_features,
    set_edge_lazy_features,
    set_node_lazy_features,
    set_src_lazy_features,
)
from .edge_prediction import EdgePredictionSampler, as_edge_prediction_sampler
from .examples import Examples
from .links.exclusion import find_exclude_eids
from .loader.loader import DataLoader
from .neighbor import (
    LaborSampler,
    MultiLayerFullNeighborSampler,
    MultiLayerNeighborSampler,
    NeighborSampler,
)
from .subgraphs.around_seeds import HGTSampler, ShaDowKHopSampler
from .subgraphs.clusters import ClusterGCNSampler
from .subgraphs.saint import SAINTSampler

__all__ = [
    "BlockSampler",
    "ClassBalancedBatchSampler",
    "ClusterGCNSampler",
    "DataLoader",
    "EdgePredictionSampler",
    "Examples",
    "HGTSampler",
    "LaborSampler",
    "LazyFeature",
    "MultiLayerFullNeighborSampler",
    "MultiLayerNeighborSampler",
    "NeighborSampler",
    "SAINTSampler",
    "Sampler",
    "ShaDowKHopSampler",
    "StratifiedBatchSampler",
    "WeightedBatchSampler",
    "as_edge_prediction_sampler",
    "find_exclude_eids",
    "negative_sampler",
    "set_dst_lazy_features",
    "set_edge_lazy_features",
    "set_node_lazy_features",
    "set_src_lazy_features",
]
stands_in_for_dgl(__name__)
