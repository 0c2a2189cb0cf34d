"""The `append` command grows a store in one step."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ...api.graph import Graph, data_of
from ...core.errors import InvalidValueError, listing
from ...core.schema import TypeName
from ...graphs.contents import GraphData
from ...io.store.graphs import rewrite
from ..messages import say, step
from ..options import ReadingFlags
from .info import size_of


class Dangling(StrEnum):
    ERROR = "error"
    SKIP = "skip"


def append(
    *,
    store: Annotated[Path, typer.Argument(metavar="STORE", help="The store to grow.")],
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", help="More of what it was built from.")
    ],
    table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For a store of tables; by default each file's name up to its first dot.",
        ),
    ] = None,
    dangling: Annotated[
        Dangling | None, typer.Option(help="What becomes of a table's link that names no row.")
    ] = None,
    reading: ReadingFlags,
) -> None:
    """Add rows to a store. They are read as its first were, unless flags say otherwise."""
    options = reading.arguments() | ({} if dangling is None else {"dangling": dangling.value})

    def grow(stored: GraphData) -> GraphData:
        old, has_recipe = Graph(stored), stored.snapshot.naming.recipe is not None
        if "add_reverse" in options or (has_recipe and "undirected" in options):
            raise InvalidValueError(
                "The store knows its reversed edges. Leave out --add-reverse and --undirected."
            )
        new = old.append(_data(old, files, table), **options)
        sizes.append(size_of(new))
        return data_of(new)

    sizes: list[str] = []
    with step(f"Appending to {store}"):
        rewrite(store, grow)
    say(f"{store} now has {sizes[0]}.")


def _data(
    old: Graph, files: list[Path], table: str | None
) -> list[Path] | dict[TypeName, list[Path]]:
    recipe = data_of(old).snapshot.naming.recipe
    if recipe is None or recipe.kind != "tables":
        if table is not None:
            raise InvalidValueError(
                "--table is for a store that was built from tables. Leave it out."
            )
        return files
    known = {str(name): name for name, _ in recipe.options["tables"]}
    by_table: dict[TypeName, list[Path]] = {}
    for file in files:
        name = file.name.partition(".")[0] if table is None else table
        if name not in known:
            raise InvalidValueError(
                f"The store has no table {name!r}. Pass --table with one of: {listing(known)}."
            )
        by_table.setdefault(known[name], []).append(file)
    return by_table
