"""Stands in for `dgl.random`."""

from .core.keys import seed

__all__ = ["seed"]
