"""Checks a command's output file before the work, and replaces it in one step afterwards."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os.path import realpath
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..core.errors import InvalidValueError
from ..io.options import as_path
from .messages import note, visible

_ROWS_PER_WRITE = 65_536
# Leading apostrophes count too, so that taking one off always gives the label back.
_FORMULA = r"^'*(?:\s*[=+@-]|[\t\r])"
_HARMLESS = r"^(?:[+-]+|[+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)$"


def write_table(table: pa.Table, path: Path | None, *, raw_labels: bool) -> None:
    """Write Parquet, or CSV in UTF-8. Arrow's own CSV writer would quote every label."""
    if path is None:
        _write_csv(table, sys.stdout.buffer, raw_labels)
        return
    with replacing(path) as file:
        if path.suffix.lower() == ".parquet":
            pq.write_table(table, file)
        else:
            _write_csv(table, file, raw_labels)


def _write_csv(table: pa.Table, file: BinaryIO, raw_labels: bool) -> None:
    def write(lines: list[str]) -> None:
        text = "\n".join(map(visible, lines) if file.isatty() else lines)
        file.write(f"{text}\n".encode())
        file.flush()

    guarded = 0
    write([",".join(table.column_names)])
    for batch in table.to_batches(_ROWS_PER_WRITE):
        fields = []
        for column in batch.columns:
            text = column.cast(pa.string()).fill_null("")
            if column.type in (pa.string(), pa.large_string()):
                if not raw_labels:
                    text, count = _guard(text)
                    guarded += count
                text = _quote(text)
            fields.append(text)
        if batch.num_rows:
            write(pc.binary_join_element_wise(*fields, ",").to_pylist())
    if guarded:
        note(
            f"A spreadsheet would run {guarded:,} of the fields as formulas, so they have a ' in "
            "front. Pass --raw-labels to write them as they are."
        )


def _guard(text: pa.Array) -> tuple[pa.Array, int]:
    runs = pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _HARMLESS)
    )
    return pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text), runs.true_count


def _quote(text: pa.Array) -> pa.Array:
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, r'[",\r\n]'), quoted, text)


def checked_target(path: Path, suffixes: Sequence[str], inputs: Iterable[Path | None]) -> Path:
    path = as_path(path)
    if path.suffix.lower() not in suffixes:
        raise InvalidValueError(
            f"The name {path} does not say which format to write. End it with "
            f"{' or '.join(suffixes)}."
        )
    if not path.parent.is_dir():
        raise InvalidValueError(f"There is no folder {path.parent} to write in. Create it first.")
    if path.exists() and not path.is_file():
        raise InvalidValueError(f"{path} is not a plain file. Choose another name.")
    if any(realpath(path) == realpath(as_path(source)) for source in inputs if source):
        raise InvalidValueError(f"{path} is also an input, and would be lost. Choose another name.")
    return path


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is complete. A link is followed."""
    target = Path(realpath(path))  # `resolve` raises RuntimeError on a loop of links
    draft = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}. It is unchanged.") from None
    finally:
        draft.unlink(missing_ok=True)
