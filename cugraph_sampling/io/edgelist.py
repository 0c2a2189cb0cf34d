"""The entry point for edge-list files."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..engine.errors import InvalidTypeError, InvalidValueError
from .options import FileOptions
from .roles import ATTRIBUTES, stated_roles

if TYPE_CHECKING:
    from ..graphs.graph import Graph

PathName = str | os.PathLike[str]


def read_edgelist(
    paths: PathName | Iterable[PathName],
    columns: str | Sequence[str | None] | None = None,
    *,
    nodes: Any = None,
    type_separator: str | None = None,
    add_reverse: bool = False,
    undirected: bool = False,
    device: str | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    comments: bool | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    encoding: str = "utf-8",
) -> Graph:
    """Build a graph from delimited text, gzipped or not, or from Parquet.

    Args:
        paths: One file or several, whose rows are taken in order.
        columns: Each column's role, by position: "source", "destination", "type", "weight",
            "time", "source_type", "destination_type" or "skip". By default the header names them.
        nodes: The path of a node table (`id`, and `type` or `kind`), or what `from_edgelist` takes.
        type_separator: Takes each node's type from the start of its label: "::" for "Gene::7".
        add_reverse: Adds a type "rev_" + name with each type's edges turned round.
        undirected: Appends the reversed edges to the same type.
        device: "cpu" or "cuda".
        header: Whether a text file has a header, where that cannot be told.
        delimiter: The sign between fields, if not a comma, semicolon, tab or space.
        comments: Whether a line that starts with # or % is always a comment, or never.
        decimal: The decimal mark of weights and times, "." or ",".
        date_format: The `strptime` format of the time column.
        encoding: The encoding of text files.
    """
    # Imported here, so that importing the package loads neither Arrow nor pandas.
    from ..graphs.tables import from_text_table
    from .tables import read_edges, read_nodes

    files = _as_paths(paths)
    roles = None if columns is None else stated_roles(columns)
    options = FileOptions(roles, header, delimiter, comments, decimal, date_format, encoding)
    node_table = None
    if isinstance(nodes, str | os.PathLike):
        node_table = read_nodes(Path(nodes).expanduser(), options, type_separator)
        nodes = node_table if "type" in node_table.column_names else node_table["id"]
    edges = read_edges(files, options, type_separator, node_table)
    present = {role: role for role in edges.column_names}
    return from_text_table(
        edges,
        edge_type=present.get("type"),
        source_type=present.get("source_type"),
        destination_type=present.get("destination_type"),
        edge_attrs=[role for role in ATTRIBUTES if role in present],
        nodes=nodes,
        add_reverse=add_reverse,
        undirected=undirected,
        device=device,
    )


def _as_paths(paths: PathName | Iterable[PathName]) -> list[Path]:
    try:
        names = [paths] if isinstance(paths, str | os.PathLike) else paths
        files = [Path(name).expanduser() for name in names]
    except TypeError:
        raise InvalidTypeError(
            f"Expected a path or a list of paths, not this {type(paths).__name__}."
        ) from None
    if not files:
        raise InvalidValueError("The list of files is empty. Give at least one path.")
    return files
