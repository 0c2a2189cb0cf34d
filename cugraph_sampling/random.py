"""Stands in for `dgl.random`."""

from .core.streams import seed

__all__ = ["seed"]
