"""Opens a table, whose format is told from its first bytes and not from its name."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ..core.errors import SamplingError
from .delimited import read_delimited
from .errors import MissingFileError, UnreadableFileError
from .lines import read_lines
from .matrix_market import BANNER, read_matrix_market
from .options import FileOptions
from .parquet import PARQUET_MAGIC, read_parquet
from .roles import EDGES, Vocabulary
from .rows import Column, Rows, is_text
from .spool import Scratch


def read_rows(
    path: Path, vocabulary: Vocabulary, options: FileOptions, scratch: Scratch
) -> Iterator[Rows]:
    """At least one chunk, with no value missing."""
    try:
        for rows in _chunks(path, vocabulary, options, scratch):
            for column in rows.columns.values():
                _refuse_missing(column)
            yield rows
    except SamplingError:
        raise
    except FileNotFoundError:
        raise MissingFileError(f"There is no file {path}. Check the path.") from None
    except IsADirectoryError:
        raise UnreadableFileError(f"{path} is a folder. Name the files in it.") from None
    except OSError as error:
        raise UnreadableFileError(f"Cannot read {path}: {error.strerror or error}.") from None


def _chunks(
    path: Path, vocabulary: Vocabulary, options: FileOptions, scratch: Scratch
) -> Iterator[Rows]:
    with path.open("rb") as file:
        if file.peek().startswith(PARQUET_MAGIC):
            yield from read_parquet(path, vocabulary, options.columns)
            return
        rest = read_lines(path, file, options.encoding)
        first = next(rest)
        if vocabulary is EDGES and first[:1].matches(BANNER).any():
            yield from read_matrix_market(path, chain([first], rest), options.columns)
        else:
            yield from read_delimited(chain([first], rest), vocabulary, options, scratch)


def _refuse_missing(column: Column) -> None:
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
