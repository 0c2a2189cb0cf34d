"""Stands in for `dgl.nn.functional`."""

from .messages.softmax import edge_softmax

__all__ = ["edge_softmax"]
