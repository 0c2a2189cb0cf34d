"""Text to datetimes. One format must fit a whole column, and no other may read it otherwise."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..engine.errors import InvalidValueError
from .errors import option
from .rows import Column

_ISO = "ISO8601"
_DAYS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"),
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_FORMATS = (_ISO, *(day + clock for day in _DAYS for clock in _CLOCKS))
_ZONED = r":\d\d(?:\.\d+)? ?(?:Z|[+-]\d\d(?::?\d\d)?)$"
_REMEDY = f"give the format, as in {option('date_format', '%d/%m/%Y')}."


def read_dates(column: Column, date_format: str | None) -> pa.ChunkedArray:
    distinct = pc.unique(column.values)
    rows = pc.index_in(column.values, distinct)
    formats = [date_format] if date_format else _formats_that_fit(distinct[:1])
    readings = sorted((_parse(distinct, each) for each in formats), key=lambda r: r.null_count)
    if not readings:
        raise column.error(0, f"is neither a number nor a known kind of date. Fix it, or {_REMEDY}")
    best = readings[0]
    column.refuse(
        pc.take(pc.is_null(best), rows),
        f"is not a date in the format of the column. Correct it, or {_REMEDY}",
    )
    for rival in readings[1:]:
        if rival.null_count == 0:
            differs = pc.take(pc.not_equal(best, rival), rows)
            column.refuse(differs, f"may have the day or the month first: {_REMEDY}")
    zoned = pc.match_substring_regex(distinct, _ZONED)
    if len(zoned):
        column.refuse(
            pc.take(pc.not_equal(zoned, zoned[0]), rows),
            "mixes times with and without a zone. Give a zone to all or to none.",
        )
    return pc.take(best, rows)


def _formats_that_fit(text: pa.Array) -> list[str]:
    return [each for each in _FORMATS if _parse(text, each).null_count == 0]


def _parse(text: pa.Array, date_format: str) -> pa.Array:
    """Times in UTC, without a zone; null where the format does not fit."""
    # pandas reads "now" under any format, and a bare year as ISO 8601.
    shape = r"^\d{4}(?:[-/.]\d|\d{4}T)" if date_format == _ISO else r"\d"
    text = pc.if_else(pc.match_substring_regex(text, shape), text, None)
    try:
        times = pd.to_datetime(text.to_pandas(), format=date_format, errors="coerce", utc=True)
    except ValueError as error:
        raise InvalidValueError(f"Bad date format {date_format!r}: {error}.") from None
    return pa.Array.from_pandas(times.dt.tz_localize(None))
