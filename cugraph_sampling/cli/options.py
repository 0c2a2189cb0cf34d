"""Options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Backend(StrEnum):
    CUDA = "cuda"
    CPU = "cpu"
    NUMPY = "numpy"

    @property
    def device(self) -> str:
        return "cuda" if self is Backend.CUDA else "cpu"


class Direction(StrEnum):
    OUT = "out"
    IN = "in"


Files = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT", help="Edge lists: text, gzipped or not, or Parquet."),
]
FilesOrStore = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT", help="Edge lists, or one store that `build` wrote."),
]
Followed = Annotated[Direction, typer.Option(help="Follow edges out of a node, or into it.")]
