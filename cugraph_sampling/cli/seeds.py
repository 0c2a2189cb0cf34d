"""Seeds as typed, to positions in the graph."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.devices import Array
from ..core.errors import InvalidValueError, UnknownNameError, listing, unknown_name
from ..graphs.graph import Graph
from ..graphs.labels import lists as label_lists
from ..io.errors import FileFormatError
from ..io.options import FileOptions
from ..io.text.chunks import Column
from ..io.text.values import Attribute
from ..io.workspace import Scratch

_PLAIN_INTEGER = r"^(0|-?[1-9][0-9]{0,19})$"
_WHOLE_FLOAT = r"^(-?[0-9]{1,15})\.0+$"  # as pandas writes ids that once had a gap
_QUOTING = """Put double quotes round a label that holds a comma: --seeds '"Smith, J",B'."""


@dataclass(frozen=True)
class Named:
    """Seeds by the text of their labels."""

    labels: pa.LargeStringArray
    place: Callable[[int], str] = lambda row: ""  # starts a message about a row
    hint: str = ""
    types: pa.LargeStringArray | None = None
    times: Array | None = None


def as_text(labels: Sequence[str]) -> pa.LargeStringArray:
    try:
        return pa.array(labels, pa.large_string())
    except UnicodeError as error:
        raise InvalidValueError(f"The seeds are not UTF-8 text: {error}.") from None


def split_seeds(lists: list[str]) -> Named:
    """Each `--seeds` value is one row of CSV."""
    seeds = []
    for text in lists:
        try:
            row = next(csv.reader([text], skipinitialspace=True, strict=True))
        except csv.Error:
            raise InvalidValueError(f"Cannot split the seeds {text!r}. {_QUOTING}") from None
        seeds += [seed.strip() for seed in row if seed.strip()]
    if not seeds:
        raise InvalidValueError(
            "No seeds are given. Name at least one node, as in --seeds A,B, or pass --seeds-file."
        )
    return Named(as_text(seeds), hint=_QUOTING if len(seeds) > 1 else "")


def read_seed_time(text: str, options: FileOptions) -> Array:
    """Written as in the edge list, or in any way that needs no option."""
    column = Column("time", pa.chunked_array([as_text([text.strip()])]), Path("--seed-time"), None)
    try:
        return read_times([column], options)
    except FileFormatError:
        return read_times([column], FileOptions())


def read_times(chunks: list[Column], options: FileOptions, delimiter: str | None = None) -> Array:
    """By the rules of an edge list's time column."""
    times = Attribute("time", options, Scratch())
    for column in chunks:
        times.append(column, delimiter)
    times.end_file()
    return np.concatenate(list(times.drain()))


def are_nodes(graph: Graph, labels: pa.LargeStringArray) -> Array:
    found = np.zeros(len(labels), bool)
    for node_type in range(len(graph.ntypes)):
        found |= _positions(graph, node_type, labels) >= 0
    return found


def locate(graph: Graph, seeds: Named, seed_type: str | None) -> tuple[Array, Array]:
    """Each seed's node type and position."""
    names, count = [str(name) for name in graph.ntypes], len(seeds.labels)
    if seed_type is not None and seeds.types is not None:
        raise InvalidValueError("The seeds file has a type column. Leave out --seed-type.")
    stated = seeds.types if seed_type is None else pa.repeat(as_text([seed_type])[0], count)
    wanted = np.full(count, -1)
    if stated is not None:
        wanted = np.asarray(pc.index_in(stated, as_text(names)).fill_null(-1))
        if wanted[row := int(wanted.argmin())] < 0:
            unknown = unknown_name("node type", stated[row].as_py(), names)
            raise UnknownNameError(f"{seeds.place(row)}{unknown}")

    types, positions = np.full(count, -1), np.full(count, -1)
    for node_type, name in enumerate(names):
        rows = np.flatnonzero((wanted < 0) | (wanted == node_type))
        found = _positions(graph, node_type, seeds.labels.take(rows))
        rows, found = rows[found >= 0], found[found >= 0]
        for row in rows[types[rows] >= 0][:1].tolist():
            raise InvalidValueError(
                f"{seeds.place(row)}The seed {seeds.labels[row].as_py()!r} is a node of the types "
                f"{listing([names[types[row]], name])}. Choose one with --seed-type."
            )
        types[rows], positions[rows] = node_type, found
    if types[row := int(types.argmin())] < 0:
        raise _absent(graph, seeds, row, int(wanted[row]))
    return types, positions


def _positions(graph: Graph, node_type: int, text: pa.LargeStringArray) -> Array:
    """-1 where the type has no such label."""
    labels = graph._labels_of(node_type)
    if label_lists.is_text(labels.values):
        return labels.find(text)
    limits = np.iinfo(label_lists.as_numpy(labels.values[:1]).dtype)
    text = pc.replace_substring_regex(text, _WHOLE_FLOAT, r"\1")
    plain = pc.if_else(pc.match_substring_regex(text, _PLAIN_INTEGER), text, None)
    numbers = plain.cast(pa.decimal128(20))
    fits = pc.and_(
        pc.greater_equal(numbers, Decimal(limits.min)), pc.less_equal(numbers, Decimal(limits.max))
    ).fill_null(False)
    found, kind = np.full(len(text), -1), pa.from_numpy_dtype(limits.dtype)
    found[np.asarray(fits)] = labels.find(text.filter(fits).cast(kind).to_numpy())
    return found


def _absent(graph: Graph, seeds: Named, row: int, wanted: int) -> UnknownNameError:
    where = "the graph" if wanted < 0 else f"type {str(graph.ntypes[wanted])!r}"
    examples = [
        str(label)
        for node_type in (range(len(graph.ntypes))[:3] if wanted < 0 else [wanted])
        for label in label_lists.as_numpy(graph._labels_of(node_type).values[:3])
    ]
    return UnknownNameError(
        f"{seeds.place(row)}The seed {seeds.labels[row].as_py()!r} is not a node of {where}. "
        f"Labels include {listing(examples)}. {seeds.hint}".rstrip()
    )
