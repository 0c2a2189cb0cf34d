"""Stands in for `dgl.ops`."""

from .nn.messages.softmax import edge_softmax

__all__ = ["edge_softmax"]
