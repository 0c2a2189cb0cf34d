"""Text to numbers: int64 where all are written whole, else float64."""

from collections.abc import Iterable, Iterator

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


def read_numbers(
    chunks: Iterable[Column], decimal: str | None, delimiter: str | None
) -> Iterator[pa.ChunkedArray]:
    """`chunks` are one column, and are read more than once."""
    mark = decimal or _decimal_mark(chunks, delimiter)
    whole = all(_are_integers(_plain_digits(column, mark)) for column in chunks)
    for column in chunks:
        text = _plain_digits(column, mark)
        yield text.cast(pa.int64()) if whole else _floats(column, text)


def _plain_digits(column: Column, mark: str) -> pa.ChunkedArray:
    text = column.values
    if pc.all(pc.ascii_is_decimal(text)).as_py():
        return text
    column.refuse(
        pc.invert(written_with(text, mark)),
        f"is not a number with {mark!r} as its decimal mark. Correct it, or skip the column.",
    )
    if _holds(text, f"[+{_GROUPING[mark]}]"):
        text = pc.replace_substring_regex(text, f"[+{_GROUPING[mark]}]", "")
    return pc.replace_substring(text, ",", ".")


def _are_integers(text: pa.ChunkedArray) -> bool:
    try:
        text.cast(pa.int64())
    except pa.ArrowInvalid:
        return False
    return True


def _floats(column: Column, text: pa.ChunkedArray) -> pa.ChunkedArray:
    whole = pc.match_substring_regex(text, _WHOLE)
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


def _decimal_mark(chunks: Iterable[Column], delimiter: str | None) -> str:
    # Semicolons separate fields where the comma is the decimal mark, and 1.234 may be 1234.
    marks = "[.,]" if delimiter == ";" else ","
    marked = next((column for column in chunks if _holds(column.values, marks)), None)
    if marked is None:
        return "."
    misfits = {
        mark: sum(pc.sum(pc.invert(written_with(each.values, mark))).as_py() for each in chunks)
        for mark in ".,"
    }
    if not any(misfits.values()):
        marked.refuse(
            pc.match_substring_regex(marked.values, marks),
            f"may have decimals or thousands. Give the decimal mark: {option('decimal', '.')} "
            f"or {option('decimal', ',')}.",
        )
    return "," if misfits[","] < misfits["."] else "."


def _holds(text: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())
