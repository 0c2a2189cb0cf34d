"""The `build` and `partition` commands read edge lists and write a folder."""

from pathlib import Path
from typing import Annotated

import typer

from ...io.options import as_path
from ...io.parts import write_parts
from ...io.store.manifest import GRAPH, require_free
from ..messages import counted, say, step
from ..options import Direction, Files, FilesOrStore, Followed, ReadingFlags
from .info import size_of

Folder = Annotated[Path, typer.Argument(metavar="OUT", help="The folder to write or replace.")]


def build(files: Files, out: Folder, reading: ReadingFlags) -> None:
    """Read edge lists once, into a store that opens at once."""
    require_free(as_path(out), GRAPH)  # before the reading, which may take long
    with step(f"Reading {_inputs(files)}"):
        graph = reading.graph(files)
    with step(f"Sorting and saving {size_of(graph)}"):
        graph.save(out)
    say(f"Wrote {out}.")


def partition(
    *,
    files: FilesOrStore,
    out: Folder,
    parts: Annotated[int, typer.Option(metavar="N", min=1, help="One part for each rank.")],
    direction: Followed = Direction.IN,
    reading: ReadingFlags,
) -> None:
    """Split a graph, which may be larger than memory, into a part for each rank."""
    with step(f"Splitting {_inputs(files)} into {counted(parts, 'part')}"):
        write_parts(files, out, parts, direction=direction.value, **reading.arguments())
    say(f"Wrote {out}.")


def _inputs(files: list[Path]) -> str:
    return str(files[0]) if len(files) == 1 else counted(len(files), "file")
