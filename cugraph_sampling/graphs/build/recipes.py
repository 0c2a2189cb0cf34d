"""How a graph was built, so that `append` can read more rows in the same way."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Recipe(NamedTuple):
    """A store keeps it as JSON, so it holds lists where a tuple would be natural."""

    kind: str  # "arrays", "frame", "files" or "tables"
    options: Mapping[str, Any] = {}  # the builder's own
    add_reverse: bool = False
    undirected: bool = False
