"""Checks quoting before Arrow parses it: Arrow drops a stray quote, or reads on past it."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .lines import Lines


def whole_records(lines: Lines, delimiter: str, comment: str) -> tuple[Lines, bool]:
    """Join the lines that a quoted field spans. Also tell whether quotes enclose fields."""
    if not lines.may_hold('"'):
        return lines, False
    sign = re.escape(delimiter)
    field = rf'(?: *"(?:[^"]|"")*" *| *[^" {sign}][^{sign}\n]*| *)'
    sound = rf"{comment}|^{field}(?:{sign}{field})*$"
    if lines.matches(sound).all():
        return lines, True
    records = _join_open_quotes(lines, comment)
    is_sound = records.matches(sound)
    if is_sound.all():
        return records, True
    if delimiter == "\t":  # plain TSV has no quoting, so its quotes belong to the labels
        return lines, False
    raise records.error(
        int(is_sound.argmin()),
        "has a quote that does not enclose a whole field. Put the field in quotes, and double "
        "each quote inside it.",
    )


def _join_open_quotes(lines: Lines, comment: str) -> Lines:
    quotes = np.asarray(pc.count_substring(lines.text, '"'))
    quotes = np.where(np.logical_and.accumulate(lines.matches(comment)), 0, quotes)
    starts = np.flatnonzero((np.cumsum(quotes) - quotes) % 2 == 0)
    spans = pa.LargeListArray.from_arrays(np.append(starts, len(lines)), lines.text)
    text = pc.binary_join(spans, pa.scalar("\n", pa.large_string()))
    return replace(lines, text=text, numbers=lines.numbers[starts])
