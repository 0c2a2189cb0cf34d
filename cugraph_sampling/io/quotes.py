"""Checks quoting before Arrow parses it: Arrow drops a stray quote, or reads on past it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .errors import FileFormatError
from .lines import Lines, joined
from .spool import Scratch

LONGEST_ROW_BYTES = 1 << 24


class _StrayQuoteError(FileFormatError):
    pass


def whole_records(
    chunks: Iterator[Lines], delimiter: str, comment: str, scratch: Scratch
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
            yield from _quoted_or_plain(chunk, chunks, sound, scratch)
        else:
            yield chunk


def _quoted_or_plain(
    first: Lines, rest: Iterator[Lines], sound: str, scratch: Scratch
) -> Iterator[Lines]:
    """Plain TSV has no quoting: one stray quote anywhere makes all quotes a part of the labels."""
    seen = scratch.spool()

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
    """The records that end within `lines`, and the lines of a last one that does not."""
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
