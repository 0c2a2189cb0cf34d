"""Splits delimited text into columns with Arrow, once the lines that are not rows are gone."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ..errors import FileFormatError
from ..options import FileOptions
from ..roles import HeaderNames
from ..workspace import Workspace
from .chunks import Chunk, Column, choose_roles
from .lines import LONGEST_ROW_BYTES, Lines, take_head, whole_records
from .sniffing import (
    MARKED,
    NOTHING,
    SAMPLED_LINES,
    commented_header,
    find_delimiter,
    find_header,
    refuse_marked_rows,
    split,
)

_SPACES = " \t\u00a0"


def read_delimited(
    chunks: Iterator[Lines], headers: HeaderNames, options: FileOptions, workspace: Workspace
) -> Iterator[Chunk]:
    comment = NOTHING if options.comments is False else MARKED
    head = take_head(chunks, lambda lines: len(_sample(lines, comment)), SAMPLED_LINES)
    sample = _sample(head, comment) or head.without(r"^\s*$")[:SAMPLED_LINES]
    delimiter = options.delimiter or find_delimiter(sample, headers)
    records = whole_records(chain([head], chunks), delimiter, comment, workspace)
    records = (_tidy(chunk, delimiter) for chunk in records)
    wanted = 2 * SAMPLED_LINES  # a sample in which to find the header, and one below it
    head = take_head(records, lambda lines: len(_sample(lines, comment, wanted)), wanted)
    header, below = _header_and_rest(head, comment, delimiter, headers, options)
    sample = _sample(below, comment)
    first = header or sample[:1]
    first_row = [cell[0].as_py() for cell in _parse(first, first, delimiter)]
    place, width = f"{head.path}, line {first.numbers[0]}", len(first_row)
    while width > len(options.columns or headers.required) and not first_row[width - 1]:
        width -= 1  # left by a delimiter at the end of every row, unless a row below fills it

    for chunk in chain([below], records):
        marked, body = _comments_and_rows(chunk, comment)
        if header and (repeat := pc.index(body.text, header.text[0]).as_py()) >= 0:
            raise body.error(repeat, "repeats the header. Remove it, or pass the files apart.")
        if marked and options.comments is None:
            refuse_marked_rows(marked, sample, delimiter)
        fields = _parse(body, first, delimiter)
        while len(fields) > width and not pc.any(pc.not_equal(fields[-1], "")).as_py():
            del fields[-1]
        width = len(fields)
        names = first_row[:width]
        roles = choose_roles(place, names, options.columns, headers, named=bool(header))
        columns = {
            role: Column(role, values, body.path, body.numbers)
            for role, values in zip(roles, fields, strict=True)
            if role
        }
        if body.quoted and body.may_hold("\n"):
            named = {role: own for role, own in columns.items() if headers.is_one_line(role)}
            _refuse_swallowed_rows(named, delimiter)
        yield Chunk(columns, delimiter)


def _sample(lines: Lines, comment: str, count: int = SAMPLED_LINES) -> Lines:
    """Return the first lines that are neither empty nor comments."""
    skipped = rf"^\s*$|{comment}"
    rows = lines[: 10 * count].without(skipped)
    return (rows if len(rows) >= count else lines.without(skipped))[:count]


def _tidy(records: Lines, delimiter: str) -> Lines:
    """Drop empty rows, and the padding that Arrow would take for a field or a part of one."""
    sign = re.escape(delimiter)
    records = records.without(rf'^(?:(?:"")?[{_SPACES}{sign}])*(?:"")?$')
    if delimiter == " ":
        padded = records.matches(r"^ | $|  |\t")
    elif records.quoted and records.may_hold(" "):
        padded = records.matches(rf'(?:^|{sign}) +"')
    else:
        return records
    if not padded.any():
        return records
    text = records.text
    if delimiter == " ":
        text = pc.utf8_trim(pc.replace_substring(text, "\t", " "), " ")
    text = pc.replace_substring_regex(text, rf'("[^"]*")|(^|{sign}) +', r"\1\2")
    return replace(records, text=pc.if_else(padded, text, records.text))


def _comments_and_rows(records: Lines, comment: str) -> tuple[Lines, Lines]:
    if not records.may_hold("#%"):
        return records[:0], records
    is_marked = records.matches(comment)
    return records.where(is_marked), records.where(~is_marked)


def _header_and_rest(
    records: Lines, comment: str, delimiter: str, headers: HeaderNames, options: FileOptions
) -> tuple[Lines | None, Lines]:
    marked, body = _comments_and_rows(records, comment)
    if not body:
        if options.comments is None:
            refuse_marked_rows(marked, body, delimiter)
        raise FileFormatError(f"{records.path} has no rows. Check how it was written or copied.")
    header = None
    if options.header is not False:
        header = commented_header(marked, body, delimiter, headers)
    if not header or headers.is_header(split(next(iter(body)), delimiter)):
        index = find_header(body[:SAMPLED_LINES], delimiter, headers, options)
        if index is not None:
            header = body[index : index + 1]
    return header, records.where(records.numbers > header.numbers[0]) if header else records


def _parse(records: Lines, first: Lines, delimiter: str) -> list[pa.ChunkedArray]:
    """Split records into as many columns as `first` has."""
    bad_rows, quoted = [], first.quoted or records.quoted

    def note(row: csv.InvalidRow) -> str:
        bad_rows.append(row)
        return "error"

    parsing = csv.ParseOptions(
        delimiter=delimiter,
        quote_char=quoted and '"',
        newlines_in_values=quoted,
        invalid_row_handler=note,
    )
    # Arrow numbers a bad row only when it reads on one thread.
    reading = csv.ReadOptions(
        use_threads=False, block_size=LONGEST_ROW_BYTES, autogenerate_column_names=True
    )
    most_columns = next(iter(first)).count(delimiter) + 1
    as_text = csv.ConvertOptions(column_types={f"f{i}": pa.string() for i in range(most_columns)})
    newline, nothing = (pa.scalar(text, pa.large_string()) for text in ("\n", ""))
    ended = pc.binary_join_element_wise(
        pa.concat_arrays([first.text, records.text]), nothing, newline
    )
    content = ended.buffers()[2][: pc.sum(pc.binary_length(ended)).as_py()]
    try:
        table = csv.read_csv(pa.BufferReader(content), reading, parsing, as_text)
    except pa.ArrowInvalid as error:
        if not bad_rows:
            raise FileFormatError(f"{records.path} is not delimited text: {error}") from None
        row = bad_rows[0]
        raise records.error(
            row.number - 2,
            f"has {row.actual_columns} field{'s' * (row.actual_columns != 1)}, but line "
            f"{first.numbers[0]} has {row.expected_columns}. Put quotes round a label that holds "
            f"{delimiter!r}, and '# ' before a line that is not a row.",
        ) from None
    padding = _SPACES.replace("\t", "") if delimiter == "\t" else _SPACES
    return [pc.utf8_trim(column, padding) for column in table.slice(1).columns]


def _refuse_swallowed_rows(columns: dict[str, Column], delimiter: str) -> None:
    for column in columns.values():
        spans_rows = pc.and_(
            pc.match_substring(column.values, "\n"), pc.match_substring(column.values, delimiter)
        )
        column.refuse(spans_rows, "runs over several rows. Close its quote on the same line.")
