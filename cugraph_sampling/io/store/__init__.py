"""Keeps a graph on disk, as a manifest and mapped arrays. docs/reference/store.md has the format.

This folder may import the shared modules of `io`, `graphs`, `engine` and `core`.
"""

from .graph_lists import load_graphs, save_graphs
from .graphs import load, save
from .manifest import is_store

__all__ = ["is_store", "load", "load_graphs", "save", "save_graphs"]
