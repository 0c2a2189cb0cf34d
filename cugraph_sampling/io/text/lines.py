"""Reads a text file as chunks of numbered lines, and joins those that a quoted field spans.

Quotes are checked here, because Arrow drops a stray quote or reads on past it.
"""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import FileFormatError, excerpt, line_error, option
from ..workspace import Workspace

CHUNK_CHARACTERS = 1 << 22
_GZIP_MAGIC = b"\x1f\x8b"
LONGEST_ROW_BYTES = 1 << 24


@dataclass(frozen=True)
class Lines:
    path: Path
    text: pa.LargeStringArray
    numbers: NDArray[np.int64]
    quoted: bool = False  # quotes enclose fields, which may hold line ends

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[str]:
        return (line.as_py() for line in self.text)

    def __getitem__(self, part: slice) -> "Lines":
        return replace(self, text=self.text[part], numbers=self.numbers[part])

    def matches(self, pattern: str) -> NDArray[np.bool_]:
        return np.asarray(pc.match_substring_regex(self.text, pattern), dtype=np.bool_)

    def may_hold(self, signs: str) -> bool:
        """Scan the raw bytes for `signs`, which spares a far slower match of every line."""
        content = np.frombuffer(self.text.buffers()[2] or b"", np.uint8)
        return any((content == ord(sign)).any() for sign in signs)

    def where(self, keep: NDArray[np.bool_]) -> "Lines":
        if keep.all():
            return self
        return replace(self, text=self.text.filter(keep), numbers=self.numbers[keep])

    def without(self, pattern: str) -> "Lines":
        return self.where(~self.matches(pattern))

    def rewritten(self, pattern: str, replacement: str) -> "Lines":
        return replace(self, text=pc.replace_substring_regex(self.text, pattern, replacement))

    def error(self, index: int, problem: str) -> FileFormatError:
        shown = excerpt(self.text[index].as_py())
        return line_error(self.path, int(self.numbers[index]), f"{shown} {problem}")


def joined(chunks: list[Lines]) -> Lines:
    if len(chunks) == 1:
        return chunks[0]
    text = pa.concat_arrays([chunk.text for chunk in chunks])
    numbers = np.concatenate([chunk.numbers for chunk in chunks])
    return Lines(chunks[0].path, text, numbers, any(chunk.quoted for chunk in chunks))


def take_head(chunks: Iterator[Lines], count: Callable[[Lines], int], wanted: int) -> Lines:
    """Join the first chunks, up to where `count` has found `wanted` lines."""
    head = []
    for chunk in chunks:
        head.append(chunk)
        wanted -= count(chunk)
        if wanted <= 0:
            break
    return joined(head)


def read_lines(path: Path, file: io.BufferedReader, encoding: str) -> Iterator[Lines]:
    """Yield at least one chunk, even for an empty file."""
    first = 1
    for block in _read_text(path, file, encoding):
        try:
            whole = pa.array([block.removesuffix("\n")], pa.large_string())
        except UnicodeEncodeError as error:  # a few encodings, such as UTF-7, let one through
            line = first + block.count("\n", 0, error.start)
            problem = f"read as {encoding}, it holds a lone surrogate. Remove it."
            raise line_error(path, line, problem) from None
        text = pc.split_pattern(whole, "\n").flatten()
        yield Lines(path, text, np.arange(first, first + len(text), dtype=np.int64))
        first += len(text)


def _read_text(path: Path, file: io.BufferedReader, encoding: str) -> Iterator[str]:
    stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_MAGIC) else file
    try:
        with io.TextIOWrapper(stream, encoding) as text:
            yield (text.read(CHUNK_CHARACTERS) + text.readline()).removeprefix("\ufeff")
            while block := text.read(CHUNK_CHARACTERS):
                yield block + text.readline()
    except UnicodeError as error:
        reason = str(error).partition(" in position")[0]  # which counts from the chunk's start
        raise FileFormatError(
            f"{path} is not {encoding} text ({reason}). Save it as CSV in UTF-8, or give its "
            f"encoding, as in {option('encoding', 'cp1252')}."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileFormatError(f"{path} is a damaged gzip file ({error}). Copy it again.") from None


class _StrayQuoteError(FileFormatError):
    pass


def whole_records(
    chunks: Iterator[Lines], delimiter: str, comment: str, workspace: Workspace
) -> Iterator[Lines]:
    """Join the lines that a quoted field spans, and mark the chunks where quotes enclose fields."""
    sign = re.escape(delimiter)
    field = rf'(?: *"(?:[^"]|"")*" *| *[^" {sign}][^{sign}\n]*| *)'
    sound = rf"{comment}|^{field}(?:{sign}{field})*$"
    if delimiter != "\t":
        yield from _quoted_records(chunks, sound)
        return
    for chunk in chunks:
        if chunk.may_hold('"'):
            yield from _quoted_or_plain(chunk, chunks, sound, workspace)
        else:
            yield chunk


def _quoted_or_plain(
    first: Lines, rest: Iterator[Lines], sound: str, workspace: Workspace
) -> Iterator[Lines]:
    """Plain TSV has no quoting: one stray quote anywhere makes all quotes a part of the labels."""
    seen = workspace.spool()

    def keep(lines: Lines) -> Lines:
        seen.append(pa.table([lines.text, lines.numbers], ["text", "number"]))
        return lines

    again = (
        Lines(first.path, table["text"].combine_chunks(), table["number"].to_numpy())
        for table in seen.drain()
    )
    try:
        for _ in _quoted_records(map(keep, chain([first], rest)), sound):
            pass
    except _StrayQuoteError:
        return chain(again, rest)
    return _quoted_records(again, sound)


def _quoted_records(chunks: Iterable[Lines], sound: str) -> Iterator[Lines]:
    unclosed = None
    for chunk in chunks:
        records = joined([unclosed, chunk]) if unclosed else chunk
        if not records.may_hold('"'):
            yield records
            continue
        is_sound, unclosed = records.matches(sound), None
        if not is_sound.all():
            records, unclosed = _join_open_quotes(records, is_sound)
            is_sound = records.matches(sound)
        if not is_sound.all():
            raise _stray_quote(records, int(is_sound.argmin()))
        if unclosed and unclosed.text.nbytes > LONGEST_ROW_BYTES:
            break
        yield replace(records, quoted=True)
    if unclosed:
        raise _stray_quote(unclosed, 0)


def _join_open_quotes(lines: Lines, is_sound: NDArray[np.bool_]) -> tuple[Lines, Lines]:
    """Return the records that end within `lines`, and the lines of a last one that does not."""
    starts, opened = np.ones(len(lines), bool), None
    for line in np.flatnonzero(np.asarray(pc.count_substring(lines.text, '"')) % 2).tolist():
        if opened is not None:
            starts[opened + 1 : line + 1], opened = False, None
        elif not is_sound[line]:
            opened = line
    stop = len(lines) if opened is None else opened
    firsts = np.flatnonzero(starts[:stop])
    spans = pa.LargeListArray.from_arrays(np.append(firsts, stop), lines.text)
    text = pc.binary_join(spans, pa.scalar("\n", pa.large_string()))
    return replace(lines, text=text, numbers=lines.numbers[firsts]), lines[stop:]


def _stray_quote(records: Lines, index: int) -> _StrayQuoteError:
    problem = (
        "has a quote that does not enclose a whole field. Put the field in quotes, and double "
        "each quote inside it."
    )
    return _StrayQuoteError(*records.error(index, problem).args)
