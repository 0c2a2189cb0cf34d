"""Stands in for `dgl.ops`."""

from .nn.functional import edge_softmax

__all__ = ["edge_softmax"]
