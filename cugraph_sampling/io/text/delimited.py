"""Yields the columns of delimited text, and refuses rows that Arrow would let pass."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from ..options import FileOptions
from ..roles import HeaderNames
from ..workspace import Workspace
from .chunks import Chunk, Column
from .heads import read_head
from .lines import Lines
from .ragged import first_fields, one_row_per_target
from .records import parse, refuse_marked_rows, split_comments


def read_delimited(
    chunks: Iterator[Lines], headers: HeaderNames, options: FileOptions, workspace: Workspace
) -> Iterator[Chunk]:
    head, found = read_head(chunks, headers, options, workspace), 0
    top, layout, delimiter = head.top, head.layout, str(head.top.delimiter)
    kept = headers.kept_fields(top)
    first = first_fields(head.first, kept, delimiter)
    wanted = {role: index for index, role in enumerate(layout.roles) if role}
    spare = range(len(layout.roles), kept or len(top.names))  # empty in the first row
    for records in head.records:
        marked, body = split_comments(records, options.comments is not False)
        if top.named:
            _refuse_repeat(body, head.first)
        if marked and options.comments is None:
            refuse_marked_rows(marked, top.rows, delimiter)
        if layout.lists_targets:
            yield one_row_per_target(body, delimiter, layout)
            continue
        body, found = first_fields(body, kept, delimiter), found + len(body)
        fields = parse(body, first, delimiter, [*wanted.values(), *spare])
        for index in (i for i in spare if pc.any(pc.not_equal(fields[i], "")).as_py()):
            headers.layout(replace(top, names=top.names[: index + 1]), options.columns)
        columns = {r: Column(r, fields[i], body.path, body.numbers) for r, i in wanted.items()}
        for role in filter(headers.is_one_line, columns) if body.quoted else ():
            _refuse_swallowed_rows(columns[role], delimiter)
        yield Chunk(columns, layout, delimiter)
    if head.count and (stated := int(next(iter(head.count)))) != found:
        problem = f"reads as a count of {stated:,} rows, but {found:,} follow. Correct the count"
        raise head.count.error(0, f"{problem}, or put '# ' before a line that is not a row.")


def _refuse_repeat(body: Lines, header: Lines) -> None:
    names = header.text[0].as_py().rstrip("\r\n")
    alike = body.where(np.asarray(pc.starts_with(body.text, names)))
    if (repeat := pc.index(pc.ascii_rtrim(alike.text, "\r\n"), names).as_py()) >= 0:
        raise alike.error(repeat, "repeats the header. Remove it, or pass the files apart.")


def _refuse_swallowed_rows(column: Column, delimiter: str) -> None:
    content = b"".join(part.buffers()[2] or b"" for part in column.values.chunks)
    if b"\n" in content or b"\r" in content:
        breaks = pc.match_substring_regex(column.values, r"[\r\n]")
        spans_rows = pc.and_(breaks, pc.match_substring(column.values, delimiter))
        column.refuse(spans_rows, "runs over several rows. Close its quote on the same line.")
