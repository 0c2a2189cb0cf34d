"""CSV on stdout, in UTF-8. Arrow's own writer would quote every label."""

import sys

import pyarrow as pa
import pyarrow.compute as pc

from .messages import note

_ROWS_PER_WRITE = 65_536
# Leading apostrophes count too, so that taking one off always gives the label back.
_FORMULA = r"^'*(?:\s*[=+@-]|[\t\r])"
_HARMLESS = r"^(?:[+-]+|[+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)$"


def write_csv(table: pa.Table, *, guard_formulas: bool) -> None:
    guarded = 0
    _write(",".join(table.column_names))
    for batch in table.to_batches(_ROWS_PER_WRITE):
        fields = []
        for column in batch.columns:
            text = column.cast(pa.string())
            if not pa.types.is_integer(column.type):
                if guard_formulas:
                    text, count = _guard(text)
                    guarded += count
                text = _quote(text)
            fields.append(text)
        if batch.num_rows:
            _write("\n".join(pc.binary_join_element_wise(*fields, ",").to_pylist()))
    if guarded:
        note(
            f"A spreadsheet would run {guarded:,} of the fields as formulas, so they have a ' in "
            "front. Pass --raw-labels to write them as they are."
        )


def _guard(text: pa.Array) -> tuple[pa.Array, int]:
    runs = pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _HARMLESS)
    )
    return pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text), runs.true_count


def _quote(text: pa.Array) -> pa.Array:
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, r'[",\r\n]'), quoted, text)


def _write(lines: str) -> None:
    sys.stdout.buffer.write(f"{lines}\n".encode())
    sys.stdout.buffer.flush()
