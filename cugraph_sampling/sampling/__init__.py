"""Sampling as plain functions. `cugraph_sampling.sampling` stands in for `dgl.sampling`."""

from ..api.graph import sample_neighbors
from ..core.absent import stands_in_for_dgl
from .negatives import global_uniform_negative_sampling
from .pinsage import PinSAGESampler, RandomWalkNeighborSampler
from .top_edges import select_topk
from .walks import node2vec_random_walk, pack_traces, random_walk

__all__ = [
    "PinSAGESampler",
    "RandomWalkNeighborSampler",
    "global_uniform_negative_sampling",
    "node2vec_random_walk",
    "pack_traces",
    "random_walk",
    "sample_neighbors",
    "select_topk",
]
stands_in_for_dgl(__name__)
