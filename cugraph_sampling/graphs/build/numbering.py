"""Give the labels of a table's nodes their types and positions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.devices import Array, Device, to_host
from ...core.errors import InvalidValueError, listing
from ...core.grouping import group_by, offsets_of
from ...core.schema import DEFAULT_NODE_TYPE, TypeName
from ...engine.seeds import of_type
from ..labels import lists
from ..labels.lists import LabelList
from ..labels.lookup import Labels
from .columns import Coded, FrameReader, distinct, is_frame, label_list


class UnlistedNodeError(InvalidValueError):
    """The `rows` of the column with the index `end` hold labels that `nodes=` lacks."""

    def __init__(self, message: str, end: int = 0, rows: Array | Sequence[int] = ()) -> None:
        super().__init__(message)
        self.end, self.rows = end, rows


@dataclass(frozen=True)
class NumberedEnd:
    positions: Array
    types: Array | None  # per row, an index into `Numbered.labels`; None with one node type


@dataclass(frozen=True)
class Numbered:
    labels: dict[TypeName, Labels]
    ends: list[NumberedEnd]


@dataclass(frozen=True)
class _End:
    """A column as distinct nodes: row `r` holds the label `values[codes[r]]`."""

    codes: Array
    values: LabelList
    types: Array  # of each value


def type_names(columns: Sequence[LabelList], parse: bool) -> list[list[TypeName]]:
    return [lists.as_numpy(names).tolist() for names in lists.of_one_kind(columns, parse)]


def number_nodes(
    ends: Sequence[Coded],
    types: Sequence[Coded],
    nodes: object,
    device: Device,
    parse: bool,
    ways_to_type: str = "node_types=, or source_type= and destination_type=,",
) -> Numbered:
    """`types` has a column per end, or none. `parse` reads plain decimals as integers."""
    given_names, given_lists, mixed = given_nodes(nodes)
    named, *used_names = type_names([given_names, *(column.values for column in types)], parse)
    parse = parse or mixed or any(end.mixed for end in ends)
    names = list(dict.fromkeys([*named, *(name for part in used_names for name in part)]))
    names = names or [DEFAULT_NODE_TYPE]
    if given_lists and not named and len(names) > 1:
        raise InvalidValueError(
            f"There are several node types, so give nodes= as a dict by type: {listing(names)}."
        )
    if types:
        index = {name: t for t, name in enumerate(names)}
        typed = [
            _typed_by_column(end, column.codes, np.array([index[n] for n in part], int), device)
            for end, column, part in zip(ends, types, used_names, strict=True)
        ]
    elif len(names) > 1:
        typed = _typed_by_label(ends, given_lists, parse, ways_to_type)
    else:
        typed = [_End(end.codes, end.values, np.zeros(len(end.values), int)) for end in ends]
    return _positions(typed, names, given_lists, device, parse)


def given_nodes(nodes: Any) -> tuple[LabelList, list[LabelList], bool]:
    """The type names in `nodes=`, the labels of each, and whether text and integers were mixed."""
    no_names = np.empty(0, np.int64)
    if nodes is None:
        return no_names, [], False
    if is_frame(nodes):
        table = FrameReader(nodes)
        ids = table.labels("id")
        codes = to_host(ids.codes)
        if "type" not in table.names:
            return no_names, [lists.take(ids.values, codes)], ids.mixed
        types = table.labels("type")
        order, offsets = group_by(to_host(types.codes), len(types.values), np)
        groups = np.split(codes[order], offsets[1:-1])[: len(types.values)]
        return types.values, [lists.take(ids.values, group) for group in groups], ids.mixed
    by_type = isinstance(nodes, Mapping)
    read = [
        (part, False)
        if part.__class__ is range and part == range(len(part))
        else label_list(part, "nodes=")
        for part in (nodes.values() if by_type else [nodes])
    ]
    names = label_list(list(nodes), "The keys of nodes=")[0] if by_type else no_names
    return names, [labels for labels, _ in read], any(mixed for _, mixed in read)


def _typed_by_column(end: Coded, type_codes: Array, node_types: Array, device: Device) -> _End:
    count = max(len(end.values), 1)
    codes, pairs = distinct(type_codes.astype(np.int64) * count + end.codes, device.xp)
    return _End(codes, lists.take(end.values, pairs % count), node_types[pairs // count])


def _typed_by_label(
    ends: Sequence[Coded], given: list[LabelList], parse: bool, ways_to_type: str
) -> list[_End]:
    alike = lists.of_one_kind([*(end.values for end in ends), *given], parse)
    everyone = distinct_labels(
        lists.concatenate(alike[len(ends) :]),
        f"Give {ways_to_type} if node types share labels.",
    )
    offsets = offsets_of([len(part) for part in given])
    typed = []
    for index, (end, values) in enumerate(zip(ends, alike, strict=False)):
        found = _find(everyone, values, np.arange(len(values)), end.codes, index, "node")
        typed.append(_End(end.codes, end.values, np.searchsorted(offsets, found, "right") - 1))
    return typed


def _positions(
    ends: list[_End], names: list[TypeName], given: list[LabelList], device: Device, parse: bool
) -> Numbered:
    groups = [group_by(end.types, len(names), np) for end in ends]
    tables = [np.empty(len(end.values), np.int64) for end in ends]
    labels = {}
    for t, name in enumerate(names):
        members = [order[offsets[t] : offsets[t + 1]] for order, offsets in groups]
        used = [lists.take(end.values, own) for end, own in zip(ends, members, strict=True)]
        alike = lists.of_one_kind([*used, *given[t : t + 1]], parse)
        if t < len(given):
            labels[name] = distinct_labels(alike[-1], "List each node once.")
        else:
            labels[name] = Labels(lists.sorted_union(alike))
        for i, own in enumerate(members):
            what = of_type("node", name)
            tables[i][own] = _find(labels[name], alike[i], own, ends[i].codes, i, what)
    numbered = []
    for end, table in zip(ends, tables, strict=True):
        narrow = device.put(table.astype(np.min_scalar_type(-int(table.max(initial=0)) - 1)))
        types = device.put(end.types.astype(np.min_scalar_type(len(names))))
        numbered.append(NumberedEnd(narrow[end.codes], types[end.codes] if names[1:] else None))
    return Numbered(labels, numbered)


def distinct_labels(values: LabelList, remedy: str) -> Labels:
    labels = Labels(values)
    if not isinstance(labels.values, range):
        repeated = np.flatnonzero(labels.find(values) != np.arange(len(values)))
        if len(repeated):
            label = lists.item(values, repeated[0])
            raise InvalidValueError(f"nodes= lists {label!r} twice. {remedy}")
    return labels


def _find(
    labels: Labels, values: LabelList, own_codes: Array, codes: Array, end: int, what: str
) -> Array:
    found = labels.find(values)
    if len(found) and found.min() < 0:
        codes = to_host(codes)
        rows = np.flatnonzero(np.isin(codes, own_codes[found < 0]))
        label = lists.as_numpy(lists.take(values, np.flatnonzero(own_codes == codes[rows[0]])))
        raise UnlistedNodeError(
            f"The {what} {label.tolist()[0]!r} in row {rows[0]} is not in nodes=. "
            "Add it there, or drop the row.",
            end,
            rows,
        )
    return found
