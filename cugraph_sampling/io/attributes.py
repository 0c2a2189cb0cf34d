"""The weight and time columns, as numbers or datetimes."""

import pyarrow as pa
import pyarrow.compute as pc

from .dates import read_dates
from .numbers import read_numbers, written_with
from .options import FileOptions
from .rows import Column, is_text


def read_attribute(column: Column, options: FileOptions, delimiter: str | None) -> pa.ChunkedArray:
    values = column.values
    if is_text(values):
        if column.role == "time" and (options.date_format or not _starts_with_number(values)):
            return read_dates(column, options.date_format)
        return read_numbers(column, options.decimal, delimiter)
    if column.role == "time" and pa.types.is_timestamp(values.type):
        return values.cast(pa.timestamp(values.type.unit))
    if column.role == "time" and pa.types.is_date(values.type):
        return values.cast(pa.timestamp("us"))
    if pa.types.is_floating(values.type):
        column.refuse(pc.is_inf(values), "is not finite. Correct it, or skip the column.")
    elif len(values) and not pa.types.is_integer(values.type):
        raise column.error(0, f"is a {values.type}, not a number. Convert or skip the column.")
    return values


def _starts_with_number(text: pa.ChunkedArray) -> bool:
    return any(pc.all(written_with(text[:1], mark), min_count=0).as_py() for mark in ".,")
