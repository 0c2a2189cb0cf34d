"""A graph on disk: a manifest, and arrays that open by memory map. docs/store.md has the format."""

from .graphs import load, save
from .manifest import is_store

__all__ = ["is_store", "load", "save"]
