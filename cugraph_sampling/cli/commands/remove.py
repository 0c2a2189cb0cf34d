"""The `remove` command takes nodes out of a store in one step."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from ...api.graph import Graph
from ...core.errors import InvalidValueError, listing, unknown_name
from ...graphs.contents import GraphData
from ...growing.removal import without_rows
from ...io.store.graphs import rewrite
from ..messages import say, step
from .info import size_of


class Dependents(StrEnum):
    ERROR = "error"
    REMOVE = "remove"
    KEEP = "keep"


def remove(
    store: Annotated[Path, typer.Argument(metavar="STORE", help="The store to remove from.")],
    keys: Annotated[list[str], typer.Argument(metavar="KEY", help="The nodes' labels.")],
    ntype: Annotated[
        str | None, typer.Option("--type", metavar="NAME", help="Their node type or table.")
    ] = None,
    dependents: Annotated[
        Dependents, typer.Option(help="What becomes of a row whose key includes a removed one.")
    ] = Dependents.ERROR,
) -> None:
    """Remove nodes and their edges from a store."""
    from ..seeds import as_text, positions_of  # it imports Arrow, which the help does without

    def shrink(stored: GraphData) -> GraphData:
        names = [str(name) for name in stored.schema.node_types]
        if ntype is None and len(names) != 1:
            raise InvalidValueError(f"Pass --type with one of: {listing(names)}.")
        if ntype is not None and ntype not in names:
            raise unknown_name("node type", ntype, names)
        node_type = 0 if ntype is None else names.index(ntype)
        rows = positions_of(Graph(stored), node_type, as_text(keys, "A key"))
        if unknown := [keys[row] for row in np.flatnonzero(rows < 0)]:
            raise InvalidValueError(f"No such node: {listing(unknown)}. Nothing was removed.")
        new = without_rows(stored, {node_type: rows}, dependents.value)
        sizes.append(size_of(Graph(new)))
        return new

    sizes: list[str] = []
    with step(f"Removing from {store}"):
        rewrite(store, shrink)
    say(f"{store} now has {sizes[0]}.")
