"""Sampling as plain functions. `cugraph_sampling.sampling` stands in for `dgl.sampling`."""

from .neighbors import sample_neighbors
from .pinsage import PinSAGESampler, RandomWalkNeighborSampler
from .walks import node2vec_random_walk, pack_traces, random_walk

__all__ = [
    "PinSAGESampler",
    "RandomWalkNeighborSampler",
    "node2vec_random_walk",
    "pack_traces",
    "random_walk",
    "sample_neighbors",
]
