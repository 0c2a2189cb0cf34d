"""Reads a text file as chunks of numbered lines: views of its bytes, line ends and all."""

import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import FileFormatError, excerpt, line_error, option

CHUNK_CHARACTERS = 1 << 21
LONGEST_LINE = 1 << 24  # bytes
_CHECKED_BYTES = 1 << 20  # of a run of comments, which might be rows
_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class Lines:
    path: Path
    text: pa.LargeStringArray
    numbers: NDArray[np.int64]
    quoted: bool = False  # quotes enclose fields, which may hold line ends
    long_delimiter: str = "\x1f"  # what that byte stands for

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[str]:
        return (
            line.as_py().rstrip("\r\n").replace("\x1f", self.long_delimiter) for line in self.text
        )

    def __getitem__(self, part: slice) -> "Lines":
        return replace(self, text=self.text[part], numbers=self.numbers[part])

    @cached_property
    def offsets(self) -> NDArray[np.int64]:
        return np.frombuffer(self.text.buffers()[1], np.int64, len(self) + 1, 8 * self.text.offset)

    @cached_property
    def content(self) -> bytes:
        return bytes(self.text.buffers()[2][self.offsets[0] : self.offsets[-1]]) if self else b""

    def matches(self, pattern: str, initials: str | None = None) -> NDArray[np.bool_]:
        """`initials` are the signs that a match can start with. They spare most lines the test."""
        if initials is None or not self:
            return np.array(pc.match_substring_regex(self.text, pattern), np.bool_)
        firsts = np.frombuffer(self.content, np.uint8)[self.offsets[:-1] - self.offsets[0]]
        found = np.isin(np.arange(256), list(initials.encode())).take(firsts)
        found[found] = self.where(found).matches(pattern)
        return found

    def where(self, keep: NDArray[np.bool_]) -> "Lines":
        if keep.all():
            return self
        return replace(self, text=self.text.filter(keep), numbers=self.numbers[keep])

    def without(self, pattern: str, initials: str | None = None) -> "Lines":
        return self.where(~self.matches(pattern, initials))

    def error(self, index: int, problem: str) -> FileFormatError:
        shown = excerpt(next(iter(self[index:])))
        return line_error(self.path, int(self.numbers[index]), f"{shown} {problem}")


def joined(chunks: list[Lines]) -> Lines:
    text = pa.concat_arrays([chunk.text for chunk in chunks])
    numbers = np.concatenate([chunk.numbers for chunk in chunks])
    return replace(chunks[0], text=text, numbers=numbers, quoted=any(c.quoted for c in chunks))


def cut_at(content: bytes, ends: Sequence[int] | NDArray[np.int64]) -> pa.LargeStringArray:
    offsets = pa.py_buffer(np.append(0, np.asarray(ends, np.int64)))
    return pa.LargeStringArray.from_buffers(len(ends), offsets, pa.py_buffer(content))


def read_lines(
    path: Path, file: io.BufferedReader, encoding: str, comments: bool = False
) -> Iterator[Lines]:
    """Yield at least one chunk. Of a long run of empty lines or `comments`, only the ends come."""
    idle = r"^(?:(?:[\s,;]*" + r"| *[#%][^\r\n]*" * comments + r")[\r\n])*$"
    first, reach, passed = 1, _CHECKED_BYTES, []
    for block in _read_blocks(path, file, encoding):
        try:
            content = block.encode()
        except UnicodeEncodeError as error:  # a few encodings, such as UTF-7, let one through
            problem = f"read as {encoding}, it holds a lone surrogate. Remove it."
            raise line_error(path, first + block.count("\n", 0, error.start), problem) from None
        signs = np.frombuffer(content, np.uint8)
        is_end = signs == ord("\n")
        if b"\r" in content:
            is_end |= (signs == ord("\r")) & ~np.append(is_end[1:], False)
        is_idle = (
            len(content) <= LONGEST_LINE
            and pc.match_substring_regex(cut_at(content, [len(content)]), idle)[0].as_py()
        )
        if is_idle and reach <= 0:
            passed = [(content, is_end, first)]
        else:
            yield from (_split(path, *each) for each in [*passed, (content, is_end, first)])
            passed = []
        first, reach = first + int(np.count_nonzero(is_end)), reach - len(content)
        if not is_idle:  # within reach of a quote, an empty line may be a part of a field
            reach = max(reach, LONGEST_LINE if b'"' in content else _CHECKED_BYTES)


def _split(path: Path, content: bytes, is_end: NDArray[np.bool_], first: int) -> Lines:
    """Empty lines stay a part of the line end above them, so that they cost nothing."""
    is_last, signs = is_end.copy(), np.frombuffer(content, np.uint8)[1:]
    is_last[:-1] &= (signs != ord("\n")) & (signs != ord("\r"))
    ends = np.flatnonzero(is_last) + 1
    numbers = np.arange(first, first + len(ends))
    if len(ends) < np.count_nonzero(is_end):
        numbers[1:] = first + 1 + np.flatnonzero(is_last[is_end])[:-1]
    lines = Lines(path, cut_at(content, ends), numbers)
    vars(lines)["content"] = content  # which spares a copy
    if (lengths := np.diff(lines.offsets)).max() > LONGEST_LINE:
        problem = f"is longer than the limit of {LONGEST_LINE >> 20} MiB. Write one row per line."
        raise lines.error(int(lengths.argmax()), problem)
    return lines


def _read_blocks(path: Path, file: io.BufferedReader, encoding: str) -> Iterator[str]:
    """Yield text that stops at a line end, or else past the limit of a line."""
    stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_MAGIC) else file
    try:
        with io.TextIOWrapper(stream, encoding, newline="") as text:
            block = text.read(CHUNK_CHARACTERS).removeprefix("\ufeff")
            while True:
                block += text.readline(LONGEST_LINE + 1)
                yield block if block.endswith(("\n", "\r")) else f"{block}\n"
                if not (block := text.read(CHUNK_CHARACTERS)):
                    return
    except UnicodeError as error:
        reason = getattr(error, "reason", error)
        raise FileFormatError(
            f"{path} is not {encoding} text ({reason}). Save it as CSV in UTF-8, or give its "
            f"encoding, as in {option('encoding', 'cp1252')}."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileFormatError(f"{path} is a damaged gzip file ({error}). Copy it again.") from None
