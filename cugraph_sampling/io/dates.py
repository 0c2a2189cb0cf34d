"""Text to datetimes. One format must fit a whole column, and no other may read it otherwise."""

from collections.abc import Iterable, Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..core.errors import InvalidValueError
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


def read_dates(chunks: Iterable[Column], date_format: str | None) -> Iterator[pa.ChunkedArray]:
    """`chunks` are one column, and are read more than once."""
    first = next(iter(chunks))
    example = first.values[:1].combine_chunks()
    formats = [date_format] if date_format else _formats_that_fit(example)
    if not formats:
        raise first.error(0, f"is neither a number nor a known kind of date. Fix it, or {_REMEDY}")
    best, *rivals = _best_fitting(chunks, formats) if formats[1:] else formats
    is_zoned = pc.match_substring_regex(example, _ZONED)[0]
    for column in chunks:
        distinct, rows = _distinct(column)
        times = _parse(distinct, best)
        column.refuse(
            pc.take(pc.is_null(times), rows),
            f"is not a date in the format of the column. Correct it, or {_REMEDY}",
        )
        for rival in rivals:
            differs = pc.take(pc.not_equal(times, _parse(distinct, rival)), rows)
            column.refuse(differs, f"may have the day or the month first: {_REMEDY}")
        column.refuse(
            pc.take(pc.not_equal(pc.match_substring_regex(distinct, _ZONED), is_zoned), rows),
            "mixes times with and without a zone. Give a zone to all or to none.",
        )
        yield pc.take(times, rows)


def _distinct(column: Column) -> tuple[pa.Array, pa.ChunkedArray]:
    distinct = pc.unique(column.values)
    return distinct, pc.index_in(column.values, distinct)


def _best_fitting(chunks: Iterable[Column], formats: list[str]) -> list[str]:
    """The formats that fit every row, or else the one that fits the most."""
    misfits = dict.fromkeys(formats, 0)
    for distinct, rows in map(_distinct, chunks):
        for each in formats:
            misfits[each] += pc.take(_parse(distinct, each), rows).null_count
    return [each for each in formats if not misfits[each]] or [
        min(formats, key=misfits.__getitem__)
    ]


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
