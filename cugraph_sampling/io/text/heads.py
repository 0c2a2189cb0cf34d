"""Finds where a text file's table starts, below titles and comments, and what its columns mean."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from ..conventions import sniffing
from ..conventions.sniffing import find_delimiter, find_header, find_layout, split
from ..errors import FileFormatError
from ..options import FileOptions
from ..roles import HeaderNames, Layout, Top
from ..workspace import Workspace
from .lines import Lines, joined
from .records import read_records, refuse_marked_rows, split_comments

_HEAD_BYTES, _SAMPLE_BYTES = 1 << 22, 1 << 18


@dataclass(frozen=True)
class Head:
    top: Top
    layout: Layout
    first: Lines  # the header or else the first row, whose width all rows must have
    count: Lines | None  # a line that gives the number of rows
    records: Iterator[Lines]  # the rows and comments below


def read_head(
    chunks: Iterator[Lines], headers: HeaderNames, options: FileOptions, workspace: Workspace
) -> Head:
    comments = options.comments is not False
    head, sample = _sampled(chunks, comments)
    path, opening = head.path, next(iter(head)) * comments
    texts = list(sample or _sampled(iter([head]), False)[1])
    delimiter = options.delimiter or find_delimiter(path, opening, texts, headers, options)
    records = read_records(chain([head], chunks), delimiter, comments, workspace)
    head, sample = _sampled(records, comments)
    marked = split_comments(head, comments)[0]
    if not sample:
        refuse_marked_rows(marked if options.comments is None else sample, [], delimiter)
        raise FileFormatError(f"{path} has no rows. Check how it was written or copied.")
    above = marked.where(marked.numbers < sample.numbers[0])[-1:]
    rows = [split(line, delimiter, sample.quoted) for line in sample]
    commented = _commented_header(above, rows[0], delimiter, headers, options)
    skipped, named = (
        (0, True)
        if commented
        else find_header(rows, sample.error, path, delimiter, bool(above), headers, options)
    )
    last = commented or sample[:skipped][-1:]
    first = last if named else sample[skipped:][:1]
    count = last if last and not named and next(iter(last)).strip().isdecimal() else None
    names = split(next(iter(first)), delimiter, first.quoted)
    top = Top(path, names, named, rows[skipped:], first.numbers[0], opening, delimiter, bool(count))
    layout = find_layout(top, first.error, sample.numbers[skipped:], headers, options)
    below = head.where(head.numbers > last.numbers[0]) if last else head
    return Head(top, layout, first, count, chain([below], records))


def _sampled(chunks: Iterator[Lines], comments: bool) -> tuple[Lines, Lines]:
    """Join the first chunks. Also return their first rows; fewer of them if they are long."""
    head, rows = [], []
    for chunk in chunks:
        head.append(chunk)
        rows.append(split_comments(chunk, comments)[1].without(r"^\s*$", " \t\r\n"))
        count, size = sum(map(len, rows)), sum(len(each.content) for each in head)
        if count > sniffing.SAMPLED_LINES or (count and size > _HEAD_BYTES):
            break
    sample = joined([each[: sniffing.SAMPLED_LINES] for each in rows])[: sniffing.SAMPLED_LINES]
    return joined(head), sample[: max(int(np.searchsorted(sample.offsets, _SAMPLE_BYTES)), 4)]


def _commented_header(
    above: Lines, first_row: list[str], delimiter: str, headers: HeaderNames, options: FileOptions
) -> Lines | None:
    """Return the last comment above the table, without its mark, if it names the columns."""
    if not above or options.header is False or headers.is_header(first_row):
        return None
    unmarked = pc.replace_substring_regex(above.text, r"^ *[#%]+ *", "")
    for header in (replace(above, text=unmarked), above):
        names = split(next(iter(header)), delimiter)
        if len(names) == len(first_row) and headers.is_header(names):
            return header
    return None
