"""Reads delimited text: finds the table below titles and comments, and yields its columns."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from statistics import mode

import numpy as np
import pyarrow.compute as pc

from ..errors import FileFormatError
from ..options import FileOptions
from ..roles import HeaderNames, Top
from ..workspace import Workspace
from . import sniffing
from .chunks import Chunk, Column
from .lines import Lines, joined
from .ragged import first_fields, one_row_per_target
from .records import count_fields, misfit, parse, read_records
from .sniffing import find_delimiter, find_header, refuse_marked_rows, split, whole_split

_MARK = r"^ *[#%]"
_HEAD_BYTES, _SAMPLE_BYTES = 1 << 22, 1 << 18


def read_delimited(
    chunks: Iterator[Lines], headers: HeaderNames, options: FileOptions, workspace: Workspace
) -> Iterator[Chunk]:
    comments = options.comments is not False
    head = _head(chunks, comments)
    path, opening = head.path, next(iter(head))
    sample = _sample(head, comments) or _sample(head, False)
    delimiter = (
        options.delimiter
        or headers.delimiter(path, opening, list(sample))
        or find_delimiter(sample, headers, options)
    )
    records = read_records(chain([head], chunks), delimiter, comments, workspace)
    head = _head(records, comments)
    header, count, head = _header_and_rest(head, delimiter, headers, options)
    sample = _sample(head, comments)
    rows, first = [split(line, delimiter) for line in sample], header or sample[:1]
    top = Top(path, _cells(first, delimiter, headers), bool(header), rows, int(first.numbers[0]))
    top = replace(top, opening=opening * comments, delimiter=delimiter, counted=bool(count))
    if kept := headers.kept_fields(top):
        first, top = first_fields(first, kept, delimiter), replace(top, names=top.names[:kept])
    elif not header and not headers.lists_targets(path):
        _refuse_odd_first_row(sample, rows)
    full = width = len(top.names)
    least = len(options.columns if isinstance(options.columns, tuple) else headers.required)
    while width > least and not top.names[width - 1]:
        width -= 1  # left by a delimiter at the end of every row, unless a row below fills it
    layout = headers.layout(replace(top, names=top.names[:width]), options.columns)
    wanted, found = [i for i, role in enumerate(layout.roles) if role], 0

    for chunk in chain([head], records):
        marked, body = _comments_and_rows(chunk, comments)
        if header:
            _refuse_repeat(body, header)
        if marked and options.comments is None:
            refuse_marked_rows(marked, rows, delimiter)
        if layout.lists_targets:
            yield one_row_per_target(body, delimiter, layout)
            continue
        body = first_fields(body, kept, delimiter) if kept else body
        fields = parse(body, first, delimiter, [*wanted, *range(width, full)])
        for index, spare in enumerate(fields[len(wanted) :], width + 1):
            if pc.any(pc.not_equal(spare, "")).as_py():
                headers.layout(replace(top, names=top.names[:index]), options.columns)
        named = zip(filter(None, layout.roles), fields, strict=False)
        columns = {role: Column(role, values, path, body.numbers) for role, values in named}
        if body.quoted and (np.diff(body.numbers) > 1).any() | _spans_lines(body[-1:]):
            _refuse_swallowed_rows(
                [c for c in columns.values() if headers.is_one_line(c.role)], top
            )
        found += len(body)
        yield Chunk(columns, layout, delimiter)
    if count and int(stated := next(iter(count))) != found:
        raise count.error(
            0,
            f"reads as a count of {int(stated):,} rows, but {found:,} follow. Correct the count, "
            "or put '# ' before a line that is not a row.",
        )


def _head(chunks: Iterator[Lines], comments: bool) -> Lines:
    """Join the first chunks: enough for a sample with the header, and for one below it."""
    head, rows = [], 0
    for chunk in chunks:
        head.append(chunk)
        rows += len(_comments_and_rows(chunk, comments)[1].without(r"^\s*$", " \t\r\n"))
        is_full = rows and sum(len(each.content) for each in head) > _HEAD_BYTES
        if is_full or rows >= 2 * sniffing.SAMPLED_LINES:
            break
    return joined(head)


def _sample(lines: Lines, comments: bool) -> Lines:
    """Return the first lines that are neither empty nor comments; fewer if they are long."""
    rows = _comments_and_rows(lines.without(r"^\s*$", " \t\r\n"), comments)[1]
    rows = rows[: sniffing.SAMPLED_LINES]
    return rows[: max(int(np.searchsorted(rows.offsets - rows.offsets[0], _SAMPLE_BYTES)), 4)]


def _comments_and_rows(records: Lines, comments: bool) -> tuple[Lines, Lines]:
    if not comments or not (b"#" in records.content or b"%" in records.content):
        return records[:0], records
    is_marked = records.matches(_MARK, " #%")
    return records.where(is_marked), records.where(~is_marked)


def _header_and_rest(
    records: Lines, delimiter: str, headers: HeaderNames, options: FileOptions
) -> tuple[Lines | None, Lines | None, Lines]:
    """Return the header, the line that counts the rows, and what lies below them."""
    marked, body = _comments_and_rows(records, options.comments is not False)
    if not (sample := _sample(body, False)):
        if options.comments is None:
            refuse_marked_rows(marked, [], delimiter)
        raise FileFormatError(f"{records.path} has no rows. Check how it was written or copied.")
    above, cells = marked.where(marked.numbers < body.numbers[0])[-1:], None
    if above and options.header is not False:
        cells = split(next(iter(sample)), delimiter)
    if cells and not headers.is_header(cells):  # the last comment may name the columns
        unmarked = replace(above, text=pc.replace_substring_regex(above.text, rf"{_MARK}+ *", ""))
        for header in (unmarked, above):
            names = split(next(iter(header)), delimiter)
            if len(names) == len(cells) and headers.is_header(names):
                return header, None, records.where(records.numbers > header.numbers[0])
    skipped, named = find_header(sample, delimiter, headers, options, bool(above))
    if not skipped:
        return None, None, records
    last = sample[skipped - 1 : skipped]
    is_count = not named and next(iter(last)).strip().isdecimal()
    rest = records.where(records.numbers > last.numbers[0])
    return last if named else None, last if is_count else None, rest


def _cells(first: Lines, delimiter: str, headers: HeaderNames) -> list[str]:
    # Arrow takes 8 kB for each column that it converts, and a list of targets has no limit.
    if headers.lists_targets(first.path) or count_fields(first, delimiter) > 1024:
        return whole_split(first, delimiter)[0]
    return [cell[0].as_py() for cell in parse(first, first, delimiter)]


def _refuse_odd_first_row(sample: Lines, rows: list[list[str]]) -> None:
    widths = list(map(len, rows))
    usual = mode(widths) if widths[0] > 1 else max(widths)
    if widths[0] != usual and len(sample.content) < _SAMPLE_BYTES // 4:
        raise misfit(sample, widths[0], sample[widths.index(usual) :], usual)


def _refuse_repeat(body: Lines, header: Lines) -> None:
    names = header.text[0].as_py().rstrip("\r\n")
    alike = body.where(np.asarray(pc.starts_with(body.text, names)))
    if (repeat := pc.index(pc.ascii_rtrim(alike.text, "\r\n"), names).as_py()) >= 0:
        raise alike.error(repeat, "repeats the header. Remove it, or pass the files apart.")


def _spans_lines(record: Lines) -> bool:
    return bool(record.matches(r"[\r\n][^\r\n]").any())


def _refuse_swallowed_rows(columns: list[Column], top: Top) -> None:
    for column in columns:
        breaks = pc.match_substring_regex(column.values, r"[\r\n]")
        spans_rows = pc.and_(breaks, pc.match_substring(column.values, top.delimiter))
        column.refuse(spans_rows, "runs over several rows. Close its quote on the same line.")
