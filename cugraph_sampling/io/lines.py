"""A text file as an Arrow array of lines, each of which remembers its number."""

import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .errors import FileFormatError, excerpt, line_error, option

_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class Lines:
    path: Path
    text: pa.LargeStringArray
    numbers: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[str]:
        return (line.as_py() for line in self.text)

    def __getitem__(self, part: slice) -> "Lines":
        return Lines(self.path, self.text[part], self.numbers[part])

    def matches(self, pattern: str) -> NDArray[np.bool_]:
        return np.asarray(pc.match_substring_regex(self.text, pattern), dtype=np.bool_)

    def may_hold(self, signs: str) -> bool:
        """A scan of the raw bytes, to spare a far slower match of every line."""
        content = np.frombuffer(self.text.buffers()[2] or b"", np.uint8)
        return any((content == ord(sign)).any() for sign in signs)

    def where(self, keep: NDArray[np.bool_]) -> "Lines":
        return self if keep.all() else Lines(self.path, self.text.filter(keep), self.numbers[keep])

    def without(self, pattern: str) -> "Lines":
        return self.where(~self.matches(pattern))

    def rewritten(self, pattern: str, replacement: str) -> "Lines":
        return replace(self, text=pc.replace_substring_regex(self.text, pattern, replacement))

    def error(self, index: int, problem: str) -> FileFormatError:
        shown = excerpt(self.text[index].as_py())
        return line_error(self.path, int(self.numbers[index]), f"{shown} {problem}")


def read_lines(path: Path, file: io.BufferedReader, encoding: str) -> Lines:
    whole = pa.array([_read_text(path, file, encoding)], pa.large_string())
    text = pc.split_pattern(whole, "\n").flatten()
    return Lines(path, text, np.arange(1, len(text) + 1, dtype=np.int64))


def _read_text(path: Path, file: io.BufferedReader, encoding: str) -> str:
    stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_MAGIC) else file
    try:
        with io.TextIOWrapper(stream, encoding) as text:
            return text.read().removeprefix("\ufeff").removesuffix("\n")
    except UnicodeError as error:
        raise FileFormatError(
            f"{path} is not {encoding} text ({error}). Save it as CSV in UTF-8, or give its "
            f"encoding, as in {option('encoding', 'cp1252')}."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileFormatError(f"{path} is a damaged gzip file ({error}). Copy it again.") from None
