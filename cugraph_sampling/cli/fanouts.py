"""Fanouts as typed, to one per hop."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.errors import InvalidValueError, unknown_name
from ..engine.fanout import Fanout, parse_fanouts

if TYPE_CHECKING:
    from ..core.schema import Triple


def split_fanout(text: str) -> list[int]:
    try:
        counts = [int(count) for count in text.split(",")]
    except ValueError:
        raise InvalidValueError(
            f"The fanout {text!r} is not one whole number per hop, as in --fanout 10,5."
        ) from None
    parse_fanouts(counts, "--fanout")
    return counts


def split_type_fanouts(entries: list[str], hops: int) -> dict[str, list[int]]:
    named: dict[str, list[int]] = {}
    for entry in entries:
        name, equals, text = (part.strip() for part in entry.rpartition("="))
        if not equals:
            raise InvalidValueError(
                f"--type-fanout {entry!r} is not an edge type and its fanout, as in treats=5."
            )
        if name in named:
            raise InvalidValueError(f"--type-fanout names {name!r} twice. Keep one.")
        counts = split_fanout(text)
        if len(counts) not in (1, hops):
            raise InvalidValueError(
                f"--type-fanout {entry!r} has {len(counts)} hops, but --fanout has {hops}. "
                "Give as many, or one number for all."
            )
        named[name] = counts * (hops // len(counts))
    return named


def by_type(
    defaults: list[int], named: dict[str, list[int]], triples: list[Triple]
) -> list[Fanout]:
    """A name stands for every edge type that has it, whichever node types it joins."""
    known = dict.fromkeys(str(name) for _, name, _ in triples)
    for name in named:
        if name not in known:
            raise unknown_name("edge type", name, known)
    counts = {triple: named[str(triple[1])] for triple in triples if str(triple[1]) in named}
    return [
        Fanout({triple: each[hop] for triple, each in counts.items()}, default)
        for hop, default in enumerate(defaults)
    ]
