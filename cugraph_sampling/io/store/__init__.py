"""Keeps a graph on disk, as a manifest and mapped arrays. docs/reference/store.md has the format.

This folder may import the shared modules of `io`, `graphs`, `engine` and `core`.
"""

from .graphs import open_store, save
from .manifest import is_store

__all__ = ["is_store", "open_store", "save"]
