"""`cugraph-sampling build`: edge-list files in, a folder out."""

from pathlib import Path
from typing import Annotated

import typer

from .info import size_of
from .messages import counted, say, step
from .options import Files
from .reading import Reading

Folder = Annotated[Path, typer.Argument(metavar="OUT", help="The folder to write or replace.")]


def build(files: Files, out: Folder, reading: Reading) -> None:
    """Read edge lists once, into a store that opens at once."""
    from ..io.store.manifest import require_free

    require_free(out.expanduser())  # before the reading, which may take long
    with step(f"Reading {_inputs(files)}"):
        graph = reading.graph(files)
    with step(f"Sorting and saving {size_of(graph)}"):
        graph.save(out)
    say(f"Wrote {out}.")


def _inputs(files: list[Path]) -> str:
    return str(files[0]) if len(files) == 1 else counted(len(files), "file")
