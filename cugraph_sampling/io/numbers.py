"""Text to numbers: int64 where all are written whole, else float64."""

import pyarrow as pa
import pyarrow.compute as pc

from .errors import option
from .rows import Column

_GROUPING = {".": ",' \u00a0\u202f", ",": ".' \u00a0\u202f"}  # by decimal mark
_WHOLE = r"^-?\d+$"
_EXACT_IN_FLOAT = 2.0**53
_DIGITS_IN_FLOAT = 17


def written_with(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """Which values are numbers if `mark` is the decimal mark."""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{_GROUPING[mark]}]\d{{3}})+)"
    pattern = rf"^[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?$"
    return pc.match_substring_regex(text, pattern)


def read_numbers(column: Column, decimal: str | None, delimiter: str | None) -> pa.ChunkedArray:
    mark = decimal or _decimal_mark(column, delimiter)
    column.refuse(
        pc.invert(written_with(column.values, mark)),
        f"is not a number with {mark!r} as its decimal mark. Correct it, or skip the column.",
    )
    text = column.values
    if _holds(text, f"[+{_GROUPING[mark]}]"):
        text = pc.replace_substring_regex(text, f"[+{_GROUPING[mark]}]", "")
    text = pc.replace_substring(text, ",", ".")
    whole = pc.match_substring_regex(text, _WHOLE)
    if pc.all(whole, min_count=0).as_py():
        try:
            return text.cast(pa.int64())
        except pa.ArrowInvalid:
            pass  # the check below finds the line
    numbers = text.cast(pa.float64())
    rounded = pc.and_(whole, pc.greater_equal(pc.abs(numbers), _EXACT_IN_FLOAT))
    if column.role == "time":  # the last digits of a time still decide the order of edges
        digits = pc.binary_length(pc.utf8_trim(pc.replace_substring(text, ".", ""), "-0"))
        in_full = pc.invert(pc.match_substring_regex(text, "[eE]"))
        rounded = pc.or_(rounded, pc.and_(in_full, pc.greater(digits, _DIGITS_IN_FLOAT)))
    column.refuse(
        pc.or_(rounded, pc.is_inf(numbers)),
        "would be rounded. Write the whole column as 64-bit integers, or with fewer digits.",
    )
    return numbers


def _decimal_mark(column: Column, delimiter: str | None) -> str:
    text = column.values
    # Semicolons separate fields where the comma is the decimal mark, and 1.234 may be 1234.
    marks = "[.,]" if delimiter == ";" else ","
    if not _holds(text, marks):
        return "."
    with_point, with_comma = (pc.sum(written_with(text, mark)).as_py() for mark in ".,")
    if with_point == with_comma == len(text):
        column.refuse(
            pc.match_substring_regex(text, marks),
            f"may have decimals or thousands. Give the decimal mark: {option('decimal', '.')} "
            f"or {option('decimal', ',')}.",
        )
    return "," if with_comma > with_point else "."


def _holds(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())
