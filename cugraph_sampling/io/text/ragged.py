"""Reads rows that differ in length: those with several targets, or with a tail of features."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..conventions.sniffing import split
from ..roles import Layout
from .chunks import Chunk, Column
from .lines import Lines
from .records import SPACES, ended, sign_of


def first_fields(records: Lines, count: int | None, delimiter: str) -> Lines:
    if count is None:
        return records
    sign = sign_of(delimiter)
    cells = pc.split_pattern(pc.ascii_rtrim(records.text, "\r\n"), sign, max_splits=count)
    text = pc.binary_join(pc.list_slice(cells, 0, count), pa.scalar(sign, pa.large_string()))
    return replace(records, text=ended(text))


def one_row_per_target(records: Lines, delimiter: str, layout: Layout) -> Chunk:
    """The last role repeats to the end of each line. A lone node is a loop that gives no edge."""
    if records.quoted:
        cells = pa.array(
            [split(line, delimiter, most=None) for line in records], pa.list_(pa.string())
        )
    else:
        cells = pc.split_pattern(records.text, sign_of(delimiter))
    values = pc.utf8_trim(cells.flatten().cast(pa.large_string()), f"{SPACES}\r\n")
    filled = np.asarray(pc.not_equal(values, ""))
    line, starts = np.asarray(pc.list_parent_indices(cells)), np.asarray(cells.offsets)[:-1]
    place, lead = np.arange(len(values)) - starts[line], len(layout.roles) - 1
    is_lone = np.bincount(line[filled & (place > 0)], minlength=len(records)) == 0
    is_target = filled & (place >= lead)
    for index in np.flatnonzero(~is_lone & (np.bincount(line, is_target, len(records)) == 0))[:1]:
        raise records.error(index, "has no target. Add one, or leave the node alone on its line.")
    last = np.flatnonzero(is_target | (is_lone[line] & (place == 0)))
    line, alone = line[last], is_lone[line[last]]
    fields = [values.take(starts[line] + at * ~alone) for at in range(lead)] + [values.take(last)]
    columns = {
        # A lone node's type name must not stop the others from being integers.
        role: pc.if_else(alone, "0", own) if role == "type" else own
        for role, own in zip(layout.roles, fields, strict=True)
        if role
    }
    path, numbers = records.path, records.numbers[line]
    return Chunk(
        {
            role: Column(role, pa.chunked_array([own]), path, numbers)
            for role, own in columns.items()
        },
        layout,
        delimiter,
        copies=(~alone).astype(np.int8) if alone.any() else None,
    )
