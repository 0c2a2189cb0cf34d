"""Split the rows of an edge list by type, and warn of types that look like mistakes."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from ...core.devices import Array, to_host
from ...core.errors import InvalidValueError, listing
from ...core.grouping import group_by
from ...core.schema import DEFAULT_EDGE_TYPE, Schema, Triple, TypeName, check_edge_type_count
from ..labels.lists import is_encodable
from .assembly import Relation
from .columns import Coded, FrameReader, distinct, label_list
from .numbering import Numbered, type_names


def attribute_names(edge_attrs: Sequence[Hashable] | None) -> list[Hashable]:
    if isinstance(edge_attrs, str):
        return [edge_attrs]
    return [] if edge_attrs is None else list(edge_attrs)


def end_types(
    table: FrameReader, columns: Sequence[Any], node_types: Sequence[TypeName] | None
) -> list[Coded]:
    """Return each row's two node types, from two columns or two names, or else nothing."""
    given = [name for name in columns if name is not None]
    if len(given) == 1:
        raise InvalidValueError("Give both source_type= and destination_type=, or neither.")
    if (names := checked_node_types(node_types)) is None:
        return [table.labels(name) for name in given]
    if given:
        raise InvalidValueError("node_types= and source_type= each give node types. Use one.")
    codes = table.device.xp.zeros(len(table), np.uint8)
    return [Coded(codes, label_list([name], "node_types=")[0]) for name in names]


def group_rows(
    table: FrameReader, edge_type: Hashable, nodes: Numbered, keep_rows: bool, parse: bool
) -> dict[Triple, Relation]:
    """Group the rows by (source type, name, destination type), keeping their order."""
    xp, node_types = table.device.xp, list(nodes.labels)
    source, destination = nodes.ends
    names: list[TypeName] = [DEFAULT_EDGE_TYPE]
    if edge_type is None:
        codes: Array = xp.zeros(len(table), np.uint8)
    else:
        column = table.labels(edge_type)
        check_edge_type_count(len(column.values))
        codes, names = column.codes, type_names([column.values], parse)[0]
    count, keys = len(node_types), np.arange(len(names))
    if source.types is not None:
        combined = (codes.astype(np.int64) * count + source.types) * count + destination.types
        codes, keys = distinct(combined, xp)
    check_edge_type_count(len(keys))

    order, offsets = group_by(codes, len(keys), xp)
    sources, destinations = source.positions[order], destination.positions[order]
    relations, bounds = {}, to_host(offsets).tolist()
    for key, first, stop in zip(keys.tolist(), bounds, bounds[1:], strict=False):
        triple = node_types[key // count % count], names[key // count**2], node_types[key % count]
        rows = order[first:stop] if keep_rows else None
        relations[triple] = Relation(sources[first:stop], destinations[first:stop], rows)
    return relations


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NO_KIND = re.compile(
    r"(.|id|idx|index|key|name|label|node|vertex|entity|source|src|destination|dst|dest|target|"
    r"from|to|head|tail|subject|object|start|end|in|out|left|right|row|col|column|first|second)s?"
)
# One of these says how an end stands to the other, which is then of the same kind.
_RELATIVE = re.compile(
    r"(friend|follow|cit(ing|ed|er)$|parent|child|send|receiv|recipient|neighbo|trust|manager|call).*"
)


def checked_node_types(node_types: object) -> list[TypeName] | None:
    if node_types is None:
        return None
    names = (
        [n.strip() for n in node_types.split(",")] if isinstance(node_types, str) else node_types
    )
    if not (isinstance(names, list | tuple) and len(names) == 2 and all(map(_is_name, names))):
        raise InvalidValueError(
            f"node_types takes two names, the source's and the destination's, not {node_types!r}. "
            "Give them as in --node-types user,movie (node_types=('user', 'movie') in Python)."
        )
    return [name if isinstance(name, str) else int(name) for name in names]


def kinds_in_names(columns: Sequence[object]) -> list[str] | None:
    """Return ["user", "movie"] for `userId` and `movieId`, or None if they may name one kind."""
    words = [
        [re.sub("(?<=....)id$", "", word.lower()) for word in _WORD.findall(str(name))]
        for name in columns
    ]
    kinds = [[word for word in own if not _NO_KIND.fullmatch(word)] for own in words]
    if not all(kinds) or set(kinds[0]) & set(kinds[1]):
        return None
    return None if any(map(_RELATIVE.match, kinds[0] + kinds[1])) else list(map("_".join, kinds))


def warn_of_shared_labels(columns: Sequence[object], count: int, stacklevel: int) -> None:
    """`count` labels stand in both columns, whose names `kinds_in_names` has told apart."""
    if count and (kinds := kinds_in_names(columns)):
        warnings.warn(
            f"The columns {columns[0]!r} and {columns[1]!r} share {count:,} of their labels, and "
            "each of those is one node. If the columns hold two kinds of node, pass --node-types "
            f"{','.join(kinds)} (node_types={tuple(kinds)!r} in Python).",
            stacklevel=stacklevel + 1,
        )


def warn_of_spellings(schema: Schema, stacklevel: int) -> None:
    for noun, names in ("node", schema.node_types), ("edge", schema.edge_names):
        if alike := _alike(names):
            warnings.warn(
                f"The {noun} types {listing(alike)} differ only in spelling, and are kept apart. "
                "If they are one type, spell it one way.",
                stacklevel=stacklevel + 1,
            )


def _is_name(name: object) -> bool:
    if isinstance(name, str):
        return bool(name) and is_encodable(name)
    return isinstance(name, Integral) and not isinstance(name, bool)


def _alike(names: Iterable[TypeName]) -> list[str]:
    groups = defaultdict(set)
    for name in (name for name in names if isinstance(name, str)):
        folded = unicodedata.normalize("NFKC", name).casefold().strip()
        groups[re.sub(r"(?<=[^\W\d])[\s_-]+(?=[^\W\d])", "", folded)].add(name)
    return [name for group in groups.values() if len(group) > 1 for name in sorted(group)]
