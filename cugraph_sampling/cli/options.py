"""Options that describe a graph's files or choose a backend, for any command to take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class Backend(StrEnum):
    CUDA = "cuda"
    CPU = "cpu"
    NUMPY = "numpy"

    @property
    def device(self) -> str:
        return "cuda" if self is Backend.CUDA else "cpu"


def _graph(*flags: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=help, metavar=metavar, rich_help_panel="Graph")


def _text(*flags: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=help, metavar=metavar, rich_help_panel="Text files")


Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE", help="Edge lists: delimited text, gzipped or not, or Parquet."),
]
Columns = Annotated[
    str | None,
    _graph(
        metavar="ROLES",
        help="Each column's role, in order: source, destination, type, weight, time, "
        "source_type, destination_type or skip. By default the header names them.",
    ),
]
Nodes = Annotated[Path | None, _graph(metavar="FILE", help="A node table: id, and type or kind.")]
TypeSeparator = Annotated[
    str | None, _graph(metavar="TEXT", help="Take node types from labels: '::' for Gene::7.")
]
Undirected = Annotated[bool, _graph("--undirected", help="Add each edge's reverse to its type.")]
AddReverse = Annotated[bool, _graph("--add-reverse", help="Add reversed edges as types rev_NAME.")]
Header = Annotated[
    bool | None, _text("--header/--no-header", help="Whether a header names the columns.")
]
Delimiter = Annotated[
    str | None, _text(metavar="SIGN", help="The sign between fields; \\t for a tab.")
]
Comments = Annotated[
    bool | None,
    _text("--comments/--no-comments", help="Whether lines that start with # or % are comments."),
]
Decimal = Annotated[str | None, _text(metavar="SIGN", help="The decimal mark: '.' or ','.")]
DateFormat = Annotated[str | None, _text(metavar="FORMAT", help="Such as %d/%m/%Y.")]
Encoding = Annotated[str, _text(metavar="NAME", help="Such as cp1252 or utf-16.")]
