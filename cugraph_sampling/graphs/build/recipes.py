"""How a graph was built, so that `append` can read more rows in the same way."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...core.schema import TypeName


class Recipe(NamedTuple):
    """A store keeps it as JSON, so it holds lists where a tuple would be natural."""

    kind: str  # "arrays", "frame", "files", "tables" or "derived"
    options: Mapping[str, Any] = {}  # the builder's own
    add_reverse: bool = False
    undirected: bool = False


def linking_tables(recipe: Recipe | None) -> list[TypeName]:
    """Return the node types that were tables with links, whose rows need a time."""
    options = recipe.options if recipe else {}
    own = [name for name, roles in options.get("tables", ()) if roles["links"]]
    return own or list(options.get("linking_tables", ()))


def derived_recipe(tables: list[TypeName]) -> Recipe | None:
    """Return the recipe of a graph that is made from another, and has these `linking_tables`."""
    return Recipe("derived", {"linking_tables": tables}) if tables else None
