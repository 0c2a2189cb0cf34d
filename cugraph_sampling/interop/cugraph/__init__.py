"""`import cugraph_sampling.interop.cugraph as cugraph` runs cuGraph's neighbor sampling code."""

from .calls import (
    heterogeneous_neighbor_sample,
    homogeneous_neighbor_sample,
    uniform_neighbor_sample,
)
from .graph import Graph, MultiGraph

__all__ = [
    "Graph",
    "MultiGraph",
    "heterogeneous_neighbor_sample",
    "homogeneous_neighbor_sample",
    "uniform_neighbor_sample",
]
