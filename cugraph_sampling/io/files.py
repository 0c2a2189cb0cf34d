"""Opens a table, whose format is told from its first bytes and not from its name."""

from pathlib import Path

import pyarrow.compute as pc

from .delimited import read_delimited
from .errors import MissingFileError, UnreadableFileError
from .lines import read_lines
from .options import FileOptions
from .parquet import PARQUET_MAGIC, read_parquet
from .roles import Vocabulary
from .rows import Rows, is_text


def read_rows(path: Path, vocabulary: Vocabulary, options: FileOptions) -> Rows:
    try:
        with path.open("rb") as file:
            if file.peek().startswith(PARQUET_MAGIC):
                rows = read_parquet(path, vocabulary, options.columns)
            else:
                rows = read_delimited(read_lines(path, file, options.encoding), vocabulary, options)
    except FileNotFoundError:
        raise MissingFileError(f"There is no file {path}. Check the path.") from None
    except IsADirectoryError:
        raise UnreadableFileError(f"{path} is a folder. Name the files in it.") from None
    except OSError as error:
        raise UnreadableFileError(f"Cannot read {path}: {error.strerror or error}.") from None
    for column in rows.columns.values():
        missing = pc.is_null(column.values, nan_is_null=True)
        if is_text(column.values):
            missing = pc.or_kleene(missing, pc.equal(column.values, ""))
        column.refuse(missing, "is missing. Fill it in, or remove the row.")
    return rows
