"""Sampling as plain functions. `cugraph_sampling.sampling` stands in for `dgl.sampling`."""

from .neighbors import sample_neighbors

__all__ = ["sample_neighbors"]
