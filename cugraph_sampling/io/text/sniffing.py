"""Tells the delimiter, the header and the comments from the first lines of a file."""

import csv
import re
from statistics import mode

from ..errors import option
from ..options import FileOptions
from ..roles import ATTRIBUTES, ENDS, HeaderNames
from .lines import Lines

SAMPLED_LINES = 100
_DELIMITERS = "\t;,"  # the rarer that a sign is inside a label, the earlier
_LONGEST_LINE = 100_000  # under the csv module's limit on a field
_NUMBER = re.compile(r"[+-]?\.?\d[\d.,:/ TZeE+-]*")  # or a date
_WORDS = re.compile(r"[^\W\d]+(?:[ .-][^\W\d]+)*[ _]?[12]?")  # "drug", "Gene A", "protein_2"
_TRAITS = (
    r"\d",
    r"[/:@.]",
    r"^[A-Z]",
    r"^[A-Z][^a-z]+$",
    r"(?:[ _](?i:id|name|label)|[a-z](?:Id|ID|Name))$",
)
_FEWEST_TO_COMPARE = 3

Cells = list[list[str]]
MARKED = r"^ *[#%]"
NOTHING = r"^\b\B"
_PLAIN_COMMENT = r"^ *[#%]+(?: |$)"


def split(line: str, delimiter: str) -> list[str]:
    line = line[:_LONGEST_LINE].replace("\n", " ").strip(" ")
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    quote = None if delimiter == "\t" and line.count('"') % 2 else '"'
    cells = next(csv.reader([line], delimiter=delimiter, quotechar=quote, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def find_delimiter(sample: Lines, headers: HeaderNames) -> str:
    tables = {sign: [split(line, sign) for line in sample] for sign in _DELIMITERS}
    for delimiter, rows in tables.items():
        if any(map(headers.is_header, rows)):
            return delimiter
    spaced = [split(line, " ") for line in sample]
    if any(headers.is_header(row) and all(headers.roles(row)) for row in spaced):
        return " "
    unsplit = {sign: sum(len(row) < 2 for row in rows) for sign, rows in tables.items()}
    best = min(unsplit, key=unsplit.__getitem__)
    # Labels often hold spaces, so a space separates only where nothing else does.
    if 2 * unsplit[best] > len(sample):
        return " "
    only_numbers = all(is_number(cell) for row in spaced for cell in row)
    mixes_tabs_and_spaces = best == "\t" and unsplit[best] > 0 and only_numbers
    return " " if mixes_tabs_and_spaces else best


def find_header(
    sample: Lines, delimiter: str, headers: HeaderNames, options: FileOptions
) -> int | None:
    """Return the header's index, if there is a header. Whatever lies above it is a title."""
    if options.header is False:
        return None
    rows = [split(line, delimiter) for line in sample]
    width = mode(map(len, reversed(rows)))
    known = [index for index, row in enumerate(rows) if headers.is_header(row)]
    fitting = [index for index in known if len(rows[index]) == width]
    if delimiter != " ":  # split at spaces, a title can hold "from" and "to"
        fitting = fitting or known
    if fitting:
        index = fitting[0]
        above = (len(row) == len(rows[index]) and all(row) for row in rows[:index])
        if any(above):
            raise sample.error(
                index,
                "looks like a header, but has rows above it. Put '# ' before each line above "
                f"that is not a row. If this one is a row, also pass {option('header', False)}.",
            )
        return index
    if options.header:
        return next((i for i, row in enumerate(rows) if _could_name(row, width)), 0)
    return _unknown_header(sample, rows, width, headers, options)


def _could_name(row: list[str], width: int) -> bool:
    return len(row) == width and sum(map(bool, row)) >= 2


def _unknown_header(
    sample: Lines, rows: Cells, width: int, headers: HeaderNames, options: FileOptions
) -> int | None:
    """Judge a first row that does not name both ends by the rows below it."""
    index = next((i for i, row in enumerate(rows) if _could_name(row, width)), None)
    if index is None or any(map(is_number, rows[index])):
        return None
    first, below = rows[index], [row for row in rows[index + 1 :] if len(row) == width]
    if options.columns is None and any(first[2:]):  # unusable either way; the caller says why
        return index if any(headers.roles(first)) else None
    named, over_numbers, apart = set(), set(), set()
    for position, role in enumerate((options.columns or ENDS)[:width]):
        column = [row[position] for row in below]
        if role and headers.role(first[position]) == role and first[position] not in column:
            named.add(role)
        if role and column and first[position] and all(map(is_number, column)):
            over_numbers.add(role)
        if role and _stands_apart(first[position], column):
            apart.add(role)
    if named & set(ATTRIBUTES) or (over_numbers >= set(ENDS) and len(below) > 1):
        return index
    recurs = any(set(first) & set(row) for row in below)
    if named or (over_numbers and len(below) > 1) or (apart >= set(ENDS) and not recurs):
        raise sample.error(
            index,
            f"may be a header or an edge. Pass {option('header', True)} if it names the columns, "
            f"or {option('header', False)}.",
        )
    return None


def _stands_apart(name: str, column: list[str]) -> bool:
    """Tell whether a first cell reads as a column's name, and unlike the labels below it."""
    if not _WORDS.fullmatch(name) or len(column) < _FEWEST_TO_COMPARE:
        return False
    return any(
        {bool(re.search(trait, label)) for label in column} == {not re.search(trait, name)}
        for trait in _TRAITS
    )


def commented_header(
    marked: Lines, body: Lines, delimiter: str, headers: HeaderNames
) -> Lines | None:
    """Return the last comment above the table, without its mark, if it names the columns."""
    above = marked.where(marked.numbers < body.numbers[0])[-1:]
    for header in (above.rewritten(r"^ *[#%]+ *", ""), above):
        for line in header:
            cells = split(line, delimiter)
            fits = len(cells) == len(split(next(iter(body)), delimiter))
            if fits and headers.is_header(cells):
                return header
    return None


def refuse_marked_rows(marked: Lines, sample: Lines, delimiter: str) -> None:
    """Refuse a line that is a comment by its mark, but a row by its shape."""
    rows = [split(line, delimiter) for line in sample]
    numbered = bool(rows) and all(is_number(row[0]) for row in rows)
    doubtful = marked.without(_PLAIN_COMMENT)
    for index, line in enumerate(doubtful):
        first, *rest = split(line, delimiter)
        # Among numbers, "#1,2" and "#some words" are comments, but "#N/A,2" is a damaged row.
        if numbered and (is_number(first[1:]) or not any(map(is_number, rest))):
            continue
        if len(rest) == len(rows[0]) - 1 if rows else rest:
            raise doubtful.error(
                index,
                f"may be a comment or a row. Pass {option('comments', True)} to skip such "
                f"lines, or {option('comments', False)} to read them.",
            )
