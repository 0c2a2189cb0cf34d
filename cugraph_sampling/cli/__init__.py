"""The `cugraph-sampling` command. Each command imports the engine only when it runs."""

from .app import main

__all__ = ["main"]
