"""Reads a text file as chunks of numbered lines: views of its bytes, line ends and all."""

import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...core.devices import Array
from ..errors import FileFormatError, excerpt, line_error, option

CHUNK_CHARACTERS = 1 << 21
LONGEST_LINE = 1 << 24  # bytes
_CHECKED_BYTES = 1 << 20  # of a run of comments, which might be rows


@dataclass(frozen=True)
class Lines:
    path: Path
    text: pa.LargeStringArray
    numbers: Array
    quoted: bool = False  # quotes enclose fields, which may hold line ends
    long_delimiter: str = "\x1f"  # what that byte stands for

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[str]:
        return (x.as_py().rstrip("\r\n").replace("\x1f", self.long_delimiter) for x in self.text)

    def __getitem__(self, part: slice) -> "Lines":
        return replace(self, text=self.text[part], numbers=self.numbers[part])

    @cached_property
    def offsets(self) -> Array:
        return np.frombuffer(self.text.buffers()[1], np.int64, len(self) + 1, 8 * self.text.offset)

    @cached_property
    def content(self) -> bytes:
        return bytes(self.text.buffers()[2][self.offsets[0] : self.offsets[-1]]) if self else b""

    def matches(self, pattern: str, initials: str | None = None) -> Array:
        """`initials` are the signs that a match can start with. They spare most lines the test."""
        if initials is None or not self:
            return np.array(pc.match_substring_regex(self.text, pattern), np.bool_)
        firsts = np.frombuffer(self.text.buffers()[2], np.uint8).take(self.offsets[:-1])
        found = np.isin(np.arange(256), list(initials.encode())).take(firsts)
        found[found] = self.where(found).matches(pattern)
        return found

    def where(self, keep: Array) -> "Lines":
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


def cut_at(content: bytes, ends: Array) -> pa.LargeStringArray:
    offsets = pa.py_buffer(np.append(0, np.asarray(ends, np.int64)))
    return pa.LargeStringArray.from_buffers(len(ends), offsets, pa.py_buffer(content))


def read_lines(
    path: Path, file: io.BufferedReader, encoding: str, comments: bool = False
) -> Iterator[Lines]:
    """Yield at least one chunk. Of a long run of empty lines or `comments`, only the ends come."""
    idle = r"^(?:(?:[\s,;]*" + r"| *[#%][^\r\n]*" * comments + r")[\r\n])*$"
    first, reach, held = 1, _CHECKED_BYTES, list[tuple[bytes, Array, int]]()
    stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(b"\x1f\x8b") else file
    try:
        with io.TextIOWrapper(stream, encoding, newline="") as text:
            block = text.read(CHUNK_CHARACTERS).removeprefix("\ufeff") or text.read(1) or "\n"
            while block := block + text.readline(LONGEST_LINE + 1):
                content = (block if block.endswith(("\n", "\r")) else f"{block}\n").encode()
                is_end = (signs := np.frombuffer(content, np.uint8)) == ord("\n")
                if b"\r" in content:
                    is_end |= (signs == ord("\r")) & ~np.append(is_end[1:], False)
                is_idle = pc.match_substring_regex(cut_at(content, [len(content)]), idle)[0].as_py()
                held = [*held[-1:], (content, is_end, first)]
                if reach > 0 or not is_idle or len(content) > LONGEST_LINE:
                    yield from (_split(path, *each) for each in held)
                    held = []
                first, reach = first + int(np.count_nonzero(is_end)), reach - len(content)
                if not is_idle:  # within reach of a quote, an empty line may be a part of a field
                    reach = max(reach, LONGEST_LINE if b'"' in content else _CHECKED_BYTES)
                block = text.read(CHUNK_CHARACTERS)
    except UnicodeEncodeError as error:  # a few encodings, such as UTF-7, let one through
        problem = f"read as {encoding}, it holds a lone surrogate. Remove it."
        raise line_error(path, first + block.count("\n", 0, error.start), problem) from None
    except UnicodeError as error:
        raise FileFormatError(
            f"{path} is not {encoding} text ({getattr(error, 'reason', error)}). Save it as CSV in "
            f"UTF-8, or give its encoding, as in {option('encoding', 'cp1252')}."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileFormatError(f"{path} is a damaged gzip file ({error}). Copy it again.") from None


def _split(path: Path, content: bytes, is_end: Array, first: int) -> Lines:
    """Empty lines stay a part of the line end above them, so that they are not kept."""
    ends = np.flatnonzero(is_end) + 1
    after = np.frombuffer(content, np.uint8).take(ends[:-1])
    starts = np.flatnonzero(np.append(True, (after != ord("\n")) & (after != ord("\r"))))
    lines = Lines(path, cut_at(content, ends[np.append(starts[1:], 0) - 1]), first + starts)
    if (lengths := np.diff(lines.offsets)).max() > LONGEST_LINE:
        problem = f"is longer than the limit of {LONGEST_LINE >> 20} MiB. Write one row per line."
        raise lines.error(int(lengths.argmax()), problem)
    vars(lines)["content"] = content  # which spares a copy
    return lines
