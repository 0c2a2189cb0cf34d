"""Samplers and the loader. `cugraph_sampling.dataloading` stands in for `dgl.dataloading`."""

from .neighbor import NeighborSampler

__all__ = ["NeighborSampler"]
