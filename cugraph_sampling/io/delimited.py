"""Delimited text to columns of text. Arrow parses, once the lines that are not rows are gone."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from .comments import MARKED, NOTHING, commented_header, refuse_marked_rows
from .errors import FileFormatError
from .layout import SAMPLED_LINES, find_delimiter, find_header, split
from .lines import Lines
from .options import FileOptions
from .quotes import whole_records
from .roles import Vocabulary
from .rows import Column, Rows, choose_roles

_BLOCK_BYTES = 1 << 24  # also the longest row
_SPACES = " \t\u00a0"


def read_delimited(lines: Lines, vocabulary: Vocabulary, options: FileOptions) -> Rows:
    if lines[:1].matches("^%%MatrixMarket").any():
        raise lines.error(0, "starts a Matrix Market file. Save the edges as CSV or Parquet.")
    comment = NOTHING if options.comments is False else MARKED
    delimiter = options.delimiter or find_delimiter(_sample(lines, comment), vocabulary)
    records, quoted = whole_records(lines, delimiter, comment)
    records = _tidy(records, delimiter, quoted)
    header, body = _header_and_body(records, comment, delimiter, vocabulary, options)

    first = header or body[:1]
    first_row = [cell[0].as_py() for cell in _parse(first, first, delimiter, quoted)]
    fields = _parse(body, first, delimiter, quoted)
    while len(fields) > len(options.columns or vocabulary.required) and not first_row[-1]:
        if pc.any(pc.not_equal(fields[-1], "")).as_py():
            break
        del fields[-1], first_row[-1]  # left by a delimiter at the end of every row
    place = f"{lines.path}, line {first.numbers[0]}"
    roles = choose_roles(place, first_row, options.columns, vocabulary, named=bool(header))
    columns = {
        role: Column(role, values, lines.path, body.numbers)
        for role, values in zip(roles, fields, strict=True)
        if role
    }
    if quoted and body.may_hold("\n"):
        _refuse_swallowed_rows(columns, delimiter)
    return Rows(columns, delimiter)


def _sample(lines: Lines, comment: str) -> Lines:
    rows = lines[: 100 * SAMPLED_LINES].without(rf"^\s*$|{comment}")
    return (rows or lines.without(rf"^\s*$|{comment}") or lines.without(r"^\s*$"))[:SAMPLED_LINES]


def _tidy(records: Lines, delimiter: str, quoted: bool) -> Lines:
    """Drop empty rows, and the padding that Arrow would take for a field or a part of one."""
    sign = re.escape(delimiter)
    records = records.without(rf'^(?:(?:"")?[{_SPACES}{sign}])*(?:"")?$')
    if delimiter == " " and records.matches(r"^ | $|  |\t").any():
        spaced = pc.replace_substring(records.text, "\t", " ")
        records = replace(records, text=pc.utf8_trim(spaced, " "))
    elif not (quoted and records.may_hold(" ") and records.matches(rf'(?:^|{sign}) +"').any()):
        return records
    return records.rewritten(rf'("[^"]*")|(^|{sign}) +', r"\1\2")


def _header_and_body(
    records: Lines, comment: str, delimiter: str, vocabulary: Vocabulary, options: FileOptions
) -> tuple[Lines | None, Lines]:
    is_marked = records.matches(comment)
    marked, body = records.where(is_marked), records.where(~is_marked)
    header = None
    if body and options.header is not False:
        header = commented_header(marked, body, delimiter, vocabulary)
    if body and (not header or vocabulary.is_header(split(next(iter(body)), delimiter))):
        index = find_header(body[:SAMPLED_LINES], delimiter, vocabulary, options)
        if index is not None:
            header, body = body[index : index + 1], body[index + 1 :]
    if header:
        marked = marked.where(marked.numbers > header.numbers[0])
        repeat = pc.index(body.text, header.text[0]).as_py()
        if repeat >= 0:
            raise body.error(repeat, "repeats the header. Remove it, or pass the files apart.")
    if options.comments is None:
        refuse_marked_rows(marked, body[:SAMPLED_LINES], delimiter)
    if not header and not body:
        raise FileFormatError(f"{records.path} has no rows. Check how it was written or copied.")
    return header, body


def _parse(records: Lines, first: Lines, delimiter: str, quoted: bool) -> list[pa.ChunkedArray]:
    """Split records into as many columns as `first` has."""
    bad_rows = []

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
        use_threads=False, block_size=_BLOCK_BYTES, autogenerate_column_names=True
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
