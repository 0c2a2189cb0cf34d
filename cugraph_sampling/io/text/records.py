"""Hands rows to Arrow's CSV reader, after the checks that it lacks.

Arrow drops a stray quote or reads on past it, and takes only one byte as the delimiter.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ..errors import FileFormatError
from ..workspace import Workspace
from .lines import LONGEST_LINE, Lines, cut_at, joined

MOST_COLUMNS = 1 << 16
SPACES = " \t\u00a0"


class _StrayQuoteError(FileFormatError):
    pass


def sign_of(delimiter: str) -> str:
    """Return the one byte that stands for a delimiter."""
    return delimiter if len(delimiter.encode()) == 1 else "\x1f"


def read_records(
    chunks: Iterator[Lines], delimiter: str, comments: bool, workspace: Workspace
) -> Iterator[Lines]:
    """Yield the rows and comments, with the lines that a quoted field spans joined."""
    if delimiter != "\t":
        yield from (_tidy(chunk, delimiter) for chunk in _quoted(chunks, delimiter, comments))
        return
    for first in chunks:
        has_quote = b'"' in first.content
        rest = _quoted_or_plain(chain([first], chunks), comments, workspace) if has_quote else None
        yield from (_tidy(chunk, delimiter) for chunk in rest or [first])


def _quoted_or_plain(
    chunks: Iterator[Lines], comments: bool, workspace: Workspace
) -> Iterator[Lines]:
    """Plain TSV has no quoting: one stray quote anywhere makes all quotes a part of the labels."""
    seen, first = workspace.spool(), next(chunks)

    def keep(lines: Lines) -> Lines:
        seen.append(pa.table([lines.text, lines.numbers], ["text", "number"]))
        return lines

    again = (Lines(first.path, t[0].combine_chunks(), t[1].to_numpy()) for t in seen.drain())
    try:
        for _ in _quoted(map(keep, chain([first], chunks)), "\t", comments):
            pass
    except _StrayQuoteError:
        return chain(again, chunks)
    return _quoted(again, "\t", comments)


def _quoted(chunks: Iterable[Lines], delimiter: str, comments: bool) -> Iterator[Lines]:
    sign, pad = (r" \t", "") if delimiter == " " else (re.escape(sign_of(delimiter)), " *")
    field = rf'{pad}(?:(?:"[^"]*")+{pad}|[^" {sign}\r\n][^{sign}\r\n]*)?'
    record = "(?:" + r" *[#%][^\r\n]*|" * comments + rf"{field}(?:[{sign}]{field})*)[\r\n]+"
    # Python's engine would remember every field of a row, to try it again.
    one_record, unclosed = re.compile(record.replace(")*)", ")*+)").encode()), None
    for lines in chunks:
        if sign_of(delimiter) != delimiter:
            text = pc.replace_substring(lines.text, delimiter, sign_of(delimiter))
            lines = replace(lines, text=text, long_delimiter=delimiter)
        lines, unclosed = joined([unclosed, lines]) if unclosed else lines, None
        quoted = b'"' in lines.content
        if quoted and not lines.matches(f"^{record}$").all():
            ends = [0]
            while found := one_record.match(lines.content, ends[-1]):
                ends.append(found.end())
            starts = np.searchsorted(lines.offsets - lines.offsets[0], ends)
            if ends[-1] < len(lines.content):
                rest = lines.content[ends[-1] :]
                unclosed = replace(lines[starts[-1] :][:1], text=cut_at(rest, [len(rest)]))
            text = cut_at(lines.content, ends[1:])
            lines = replace(lines, text=text, numbers=lines.numbers[starts[:-1]])
        yield replace(lines, quoted=True) if quoted else lines
        if unclosed and len(unclosed.content) > LONGEST_LINE:
            break
    if unclosed:
        problem = (
            f"has a quote that does not enclose a whole field, or a row past {LONGEST_LINE >> 20} "
            "MiB. Put the field in quotes, and double each quote inside it."
        )
        raise _StrayQuoteError(*unclosed.error(0, problem).args)


def _tidy(records: Lines, delimiter: str) -> Lines:
    """Drop empty rows, and the padding that Arrow would take for a field or a part of one."""
    sign = re.escape(sign_of(delimiter))
    empty = rf'^(?:(?:"")?[{SPACES}{sign}\r\n])*$'
    records = records.without(empty, f'{SPACES}{sign_of(delimiter)}"\r\n')
    text = records.text
    if delimiter == " " and (padded := records.matches(r"^ | [ \r\n]|\t")).any():
        text = ended(pc.ascii_trim(pc.replace_substring(text, "\t", " "), " \r\n"))
    elif records.quoted and delimiter != " " and b' "' in records.content:
        padded = records.matches(rf'(?:^|{sign}) +"')
    else:
        return records
    text = pc.replace_substring_regex(text, rf'("[^"]*")|(^|{sign}) +', r"\1\2")
    return replace(records, text=pc.if_else(padded, text, records.text))


def ended(text: pa.LargeStringArray) -> pa.LargeStringArray:
    return pc.binary_join_element_wise(text, *pa.array(["", "\n"], text.type))


def count_fields(record: Lines, delimiter: str) -> int:
    """Return at least the number of fields, and refuse a row that has too many."""
    sign = sign_of(delimiter).encode()
    outside = b"".join(record.content.split(b'"')[::2]) if record.quoted else record.content
    if outside.count(sign) >= MOST_COLUMNS:
        problem = f"has more columns than the limit of {MOST_COLUMNS:,}. Write one row per line."
        raise record.error(0, problem)
    return min(record.content.count(sign) + 1, MOST_COLUMNS)


def parse(
    records: Lines, first: Lines, delimiter: str, wanted: Sequence[int] = ()
) -> list[pa.ChunkedArray]:
    """Split records into as many columns as `first` has, and return those `wanted`, or all."""
    bad_rows, quoted, sign = [], first.quoted or records.quoted, sign_of(delimiter)
    content = first.content + records.content

    def note(row: csv.InvalidRow) -> str:
        bad_rows.append(row)
        return "error"

    names = [f"f{i}" for i in wanted or range(count_fields(first, delimiter))]
    try:
        table = csv.read_csv(
            pa.BufferReader(content),
            # Arrow numbers a bad row only when it reads on one thread.
            csv.ReadOptions(
                use_threads=False, block_size=len(content) + 1, autogenerate_column_names=True
            ),
            csv.ParseOptions(delimiter=sign, quote_char=quoted and '"', invalid_row_handler=note),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.large_string()),
                include_columns=names if wanted else [],
            ),
        )
    except pa.ArrowInvalid as error:
        if not bad_rows:
            raise FileFormatError(f"{records.path} is not delimited text: {error}") from None
        row, index = bad_rows[0], bad_rows[0].number - 2
        count_fields(records[index : index + 1], delimiter)
        raise misfit(records[index:], row.actual_columns, first, row.expected_columns) from None
    columns = table.slice(1).columns
    if sign != delimiter and quoted:
        columns = [pc.replace_substring(column, sign, delimiter) for column in columns]
    padding = SPACES.replace("\t", "") if delimiter == "\t" else SPACES
    if any(space.encode()[-1:] in content for space in padding.replace(sign * (not quoted), "")):
        columns = [pc.utf8_trim(column, padding) for column in columns]
    return list(columns)


def misfit(row: Lines, fields: int, other: Lines, width: int) -> FileFormatError:
    remedy = "Put quotes round a label that holds the delimiter" if fields > width else "Fill it in"
    return row.error(
        0,
        f"has {fields} field{'s' * (fields != 1)}, but line {other.numbers[0]} has {width}. "
        f"{remedy}, or put '# ' before a line that is not a row.",
    )
