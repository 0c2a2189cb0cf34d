"""Seeds from a file: a list of labels, or a table whose header names them."""

import csv
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.grouping import groups_of, offsets_of
from ..graphs.graph import Graph
from ..io.errors import FileFormatError, MissingFileError
from ..io.options import FileOptions
from ..io.roles import EDGES, NODES, Vocabulary
from ..io.text.chunks import Rows
from ..io.text.delimited import read_delimited
from ..io.text.files import read_rows
from ..io.text.lines import Lines, joined, read_lines
from ..io.text.parquet import PARQUET_MAGIC
from ..io.workspace import Scratch
from .seeds import Named, are_nodes, as_text, read_times

_SEEDS = Vocabulary(
    {
        "id": f"{NODES.names['id']} ids nodes seed seeds label",
        "type": f"{NODES.names['type']} seedtype",
        "time": f"{EDGES.names['time']} seedtime",
    },
    required=("id",),
    remedy="Write one label per line, or a header that names the columns id, type and time.",
)
_HINT = "A header must be named id, and a comment starts with '# '."
_NO_SEED = r'^(?:[\s,;"]*|[#%]+(?:\s.*)?)$'  # an empty row or a comment
_LINES_ABOVE_A_HEADER = 20


def read_seeds(path: Path, options: FileOptions) -> Callable[[Graph], Named]:
    """The file is read now, so that a fault shows early; text is split once labels are known."""
    path = path.expanduser()
    try:
        with path.open("rb") as file:
            if file.peek().startswith(PARQUET_MAGIC):
                table = _from_table(list(read_rows(path, _SEEDS, options, Scratch())), options)
                return lambda graph: table
            lines = joined(list(read_lines(path, file, options.encoding)))
    except FileNotFoundError:
        raise MissingFileError(f"There is no seeds file {path}. Check the path.") from None
    return lambda graph: _from_text(lines, graph, options)


def _from_text(lines: Lines, graph: Graph, options: FileOptions) -> Named:
    top = lines.without(_NO_SEED)[:_LINES_ABOVE_A_HEADER]
    for line, is_node in zip(top, are_nodes(graph, pc.utf8_trim_whitespace(top.text)), strict=True):
        if is_node:  # so it is neither a title nor a header
            break
        if _heads_a_table(line):
            chunks = list(read_delimited(iter([lines]), _SEEDS, options, Scratch()))
            for column in (column for rows in chunks for column in rows.columns.values()):
                column.refuse(pc.equal(column.values, ""), "is missing. Fill it in.")
            return _from_table(chunks, options)
    return _from_list(lines, graph)


def _cells(line: str) -> list[str]:
    delimiter = next((sign for sign in "\t;," if sign in re.sub(r'"[^"]*"', "", line)), ",")
    try:
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return [line]
    return [cell.strip() for cell in row]


def _heads_a_table(line: str) -> bool:
    cells, words = _cells(line), line.split()
    all_known = len(words) > 1 and all(_SEEDS.roles(words)) and not _SEEDS.role(line)
    return _SEEDS.is_header(words) if all_known else len(cells) > 1 and _SEEDS.is_header(cells)


def _from_table(chunks: list[Rows], options: FileOptions) -> Named:
    by_role = {role: [rows.columns[role] for rows in chunks] for role in chunks[0].columns}
    ids, timed = by_role["id"], by_role.pop("time", None)
    offsets = offsets_of([len(column.values) for column in ids])
    if not offsets[-1]:
        raise FileFormatError(f"{ids[0].path} has no seeds. {_SEEDS.remedy}")
    try:
        text = {
            role: pa.concat_arrays([c.values.cast(pa.large_string()).combine_chunks() for c in cs])
            for role, cs in by_role.items()
        }
    except pa.ArrowException as error:
        raise FileFormatError(f"{ids[0].path} must hold integers or text: {error}") from None

    def place(row: int) -> str:
        chunk = int(groups_of(row, offsets, np))
        return f"{ids[chunk].place(row - offsets[chunk])}: "

    times = read_times(timed, options, chunks[0].delimiter) if timed else None
    return Named(text["id"], place, types=text.get("type"), times=times)


def _from_list(lines: Lines, graph: Graph) -> Named:
    """A line that is a node's label is that seed, whatever else it looks like."""
    lines = Lines(lines.path, pc.utf8_trim_whitespace(lines.text), lines.numbers)
    whole = are_nodes(graph, lines.text)
    kept = whole | ~lines.matches(_NO_SEED)
    lines, whole = lines.where(kept), whole[kept]
    if lines and _SEEDS.role(next(iter(lines)).strip('"')):
        if whole[0]:
            raise lines.error(0, "may be a header or a seed. Remove it, or move it further down.")
        lines, whole = lines[1:], whole[1:]
    if not lines:
        raise FileFormatError(f"{lines.path} has no seeds. {_SEEDS.remedy}")

    labels, numbers = lines.text.to_pylist(), lines.numbers
    for row in np.flatnonzero(~whole).tolist():
        cells = list(filter(None, _cells(labels[row]))) or [labels[row]]
        if len(lines) == 1:  # one row, as `--seeds` takes it, or as `echo` writes it
            words = cells[0].split() if len(cells) == 1 else cells
            labels = words if are_nodes(graph, as_text(words)).all() else cells
            numbers = np.repeat(numbers, len(labels))
        elif len(cells) > 1:
            raise lines.error(row, f"is not a node, and has several fields. {_SEEDS.remedy}")
        else:
            labels[row] = cells[0]
    return Named(as_text(labels), lambda row: f"{lines.path}, line {numbers[row]}: ", _HINT)
