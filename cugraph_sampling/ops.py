"""Stands in for `dgl.ops`."""

from .core.absent import stands_in_for_dgl
from .nn.functional import edge_softmax

__all__ = ["edge_softmax"]
stands_in_for_dgl(__name__)
