"""Reads edge and node files as checked chunks. A file's first bytes tell its format."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ...core.errors import SamplingError, listing
from ..errors import FileFormatError, MissingFileError, UnreadableFileError
from ..options import FileOptions
from ..roles import ATTRIBUTES, EDGES, END_TYPES, ENDS, NODES, HeaderNames
from ..workspace import Workspace
from .chunks import Chunk, Column, is_text
from .delimited import read_delimited
from .lines import read_lines
from .matrix_market import BANNER, read_matrix_market
from .parquet import PARQUET_MAGIC, read_parquet


def read_nodes(path: Path, options: FileOptions, type_separator: str | None) -> pa.Table:
    """Return a table with the column `id`, and with `type` where types are given."""
    shared, tables = FileOptions(comments=options.comments, encoding=options.encoding), []
    for rows in read_rows(path, NODES, shared, Workspace()):
        table = {role: _labels(column) for role, column in rows.columns.items()}
        if type_separator and "type" not in table:
            table["type"] = _prefixes(rows.columns["id"], type_separator)
        tables.append(pa.table(table))
    return pa.concat_tables(tables)


def read_edges(
    paths: Sequence[Path], options: FileOptions, type_separator: str | None, workspace: Workspace
) -> Generator[tuple[int, Chunk], None, None]:
    """Yield the chunks of all files, each with its file's index. All have the same roles."""
    roles: list[str] = []
    for index, path in enumerate(paths):
        for rows in read_rows(path, EDGES, options, workspace):
            columns = edge_columns(rows, type_separator)
            roles = roles or list(columns)
            if set(columns) != set(roles):
                raise FileFormatError(
                    f"{path} has the columns {listing(columns)}, but {paths[0]} has "
                    f"{listing(roles)}. Give every file the same columns."
                )
            yield index, replace(rows, columns=columns)


def edge_columns(rows: Chunk, type_separator: str | None) -> dict[str, Column]:
    columns = {
        role: column if role in ATTRIBUTES else replace(column, values=_labels(column))
        for role, column in rows.columns.items()
    }
    if type_separator:
        for end, end_type in zip(ENDS, END_TYPES, strict=True):
            column = columns[end]
            if end_type in columns:
                raise FileFormatError(
                    f"{column.path} has a {end_type} column, and a type separator is given too. "
                    "Use one."
                )
            prefixes = _prefixes(column, type_separator)
            columns[end_type] = replace(column, role=end_type, values=prefixes)
    return columns


def _labels(column: Column) -> pa.ChunkedArray:
    values = column.values
    if is_text(values) or pa.types.is_integer(values.type) or pa.types.is_dictionary(values.type):
        return values
    if pa.types.is_floating(values.type):  # as pandas leaves ids that once had a gap
        inexact = pc.greater_equal(pc.abs(values), 2.0**53)
        column.refuse(
            pc.or_(inexact, pc.not_equal(pc.floor(values), values)),
            "is not an exact whole number. Store labels as integers or text.",
        )
        return values.cast(pa.int64())
    if len(values):
        raise column.error(0, f"is a {values.type}. Store labels as integers or text.")
    return pa.chunked_array([], pa.string())


def _prefixes(column: Column, separator: str) -> pa.ChunkedArray:
    labels = column.values.cast(pa.large_string())
    column.refuse(
        pc.less(pc.find_substring(labels, separator), 1),
        f"does not start with a node type and {separator!r}. Give it one, as in Gene{separator}7.",
    )
    return pc.list_element(pc.split_pattern(labels, separator, max_splits=1), 0)


def read_rows(
    path: Path, headers: HeaderNames, options: FileOptions, workspace: Workspace
) -> Iterator[Chunk]:
    """Yield at least one chunk, in which no value is missing."""
    for rows in read_chunks(path, headers, options, workspace):
        for column in rows.columns.values():
            refuse_missing(column)
        yield rows


def read_chunks(
    path: Path, headers: HeaderNames, options: FileOptions, workspace: Workspace
) -> Iterator[Chunk]:
    try:
        yield from _chunks(path, headers, options, workspace)
    except SamplingError:
        raise
    except FileNotFoundError:
        raise MissingFileError(f"There is no file {path}. Check the path.") from None
    except IsADirectoryError:
        raise UnreadableFileError(f"{path} is a folder. Name the files in it.") from None
    except OSError as error:
        raise UnreadableFileError(f"Cannot read {path}: {error.strerror or error}.") from None


def _chunks(
    path: Path, headers: HeaderNames, options: FileOptions, workspace: Workspace
) -> Iterator[Chunk]:
    with path.open("rb") as file:
        if file.peek().startswith(PARQUET_MAGIC):
            yield from read_parquet(path, headers, options.columns)
            return
        rest = read_lines(path, file, options.encoding)
        first = next(rest)
        if headers is EDGES and first[:1].matches(BANNER).any():
            yield from read_matrix_market(path, chain([first], rest), options.columns)
        else:
            yield from read_delimited(chain([first], rest), headers, options, workspace)


def refuse_missing(column: Column) -> None:
    values = column.values
    if pa.types.is_dictionary(values.type):
        may_be_empty = any(pc.index(part.dictionary, "").as_py() >= 0 for part in values.chunks)
    else:
        may_be_empty = is_text(values)
    problem = "is missing. Fill it in, or remove the row."
    if may_be_empty:
        column.refuse(pc.equal(values, "").fill_null(True), problem)
    elif values.null_count or pa.types.is_floating(values.type):
        column.refuse(pc.is_null(values, nan_is_null=True), problem)
