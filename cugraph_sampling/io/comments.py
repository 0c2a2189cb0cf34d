"""Tells comments from rows whose first label starts with a comment mark, as hashtags do."""

from .errors import option
from .layout import is_number, split
from .lines import Lines
from .roles import Vocabulary

MARKED = r"^ *[#%]"
NOTHING = r"^\b\B"
_PLAIN_COMMENT = r"^ *[#%]+(?: |$)"


def commented_header(
    marked: Lines, body: Lines, delimiter: str, vocabulary: Vocabulary
) -> Lines | None:
    """The last comment above the table, without its mark, if it names the columns."""
    above = marked.where(marked.numbers < body.numbers[0])[-1:]
    for header in (above.rewritten(r"^ *[#%]+ *", ""), above):
        for line in header:
            cells = split(line, delimiter)
            fits = len(cells) == len(split(next(iter(body)), delimiter))
            if fits and vocabulary.is_header(cells):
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
