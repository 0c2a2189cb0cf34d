"""Parses the flags of `sample` that shape a draw: its fanouts, weights and times."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, cast

import numpy as np
import typer

from ..core.devices import Array
from ..core.errors import InvalidValueError, listing, unknown_name
from ..core.schema import Triple
from ..engine.fanout import Fanout, parse_fanouts
from ..engine.plan import Settings
from ..graphs.graph import Graph, data_of
from ..sampling.edge_values import Names
from ..sampling.options import Options, parse_options

_SECONDS = {"s": 1, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_LONGEST_DAYS = 50_000  # times in nanoseconds span little more than four times this
_option = partial(typer.Option, rich_help_panel="Weights and time")


def split_fanout(text: str) -> list[int]:
    try:
        counts = [int(count) for count in text.split(",")]
    except ValueError:
        raise InvalidValueError(
            f"The fanout {text!r} is not one whole number per hop, as in --fanout 10,5."
        ) from None
    # Parsing also caps each count, so that it fits in 64 bits.
    return cast(list[int], list(parse_fanouts(counts, "--fanout")))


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


def fanouts_by_type(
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


@dataclass(frozen=True)
class BiasFlags:
    weighted: Annotated[bool, _option("--weighted", help="Draw in proportion to weight.")] = False
    seed_time: Annotated[
        str | None,
        _option(metavar="TIME", help="Follow no edge later than this number or date."),
    ] = None
    strict: Annotated[bool, _option("--strict", help="Nor one at the seed's very time.")] = False
    window: Annotated[
        str | None,
        _option(
            metavar="SPAN", help="Nor one older than this: a number, or 30s, 5min, 2h, 7d, 4w."
        ),
    ] = None
    latest: Annotated[bool, _option("--latest", help="Take the latest edges; draw none.")] = False
    weight_feature: Annotated[
        str | None, _option(metavar="NAME", help="Weights that a store has under another name.")
    ] = None
    time_feature: Annotated[
        str | None, _option(metavar="NAME", help="Edge or node times under another name.")
    ] = None

    def options(self, settings: Settings, seeds_have_times: bool) -> Options:
        weights = self.weight_feature or ("weight" if self.weighted else None)
        times = self.time_feature or ("time" if seeds_have_times else None)
        if times is None and (self.strict or self.window or self.latest):
            raise InvalidValueError(
                "--strict, --window and --latest count from the seeds' time. Pass --seed-time, "
                "or give the seeds file a time column."
            )
        if self.latest and (settings.replace or weights):
            raise InvalidValueError("--latest draws nothing. Leave out --replace and --weighted.")
        window = None if self.window is None else _span(self.window)
        names, method = Names(prob=weights, time=times), "last" if self.latest else "uniform"
        return parse_options(settings, names, self.strict, window, method)


def check_fit(graph: Graph, options: Options, seed_times: Array | None) -> None:
    """Check the options against the graph. The engine does too, but its remedies are for Python."""
    names, window = options.names, options.window
    edges, nodes = data_of(graph).edge_features.features, data_of(graph).node_features.features
    for role, name, known in (("weight", names.prob, edges), ("time", names.time, edges | nodes)):
        if name is not None and name not in known:
            raise InvalidValueError(
                f"The graph has no {name!r}. Give a column the role {role} with --columns, or "
                f"name a store's feature with --{role}-feature. It has: {listing(known)}."
            )
    if names.time in edges and seed_times is None:
        raise InvalidValueError(
            f"{names.time!r} dates edges, so the seeds need a time. Pass --seed-time."
        )
    if seed_times is not None and window is not None:
        dated, has_unit = seed_times.dtype.kind == "M", isinstance(window, np.timedelta64)
        if dated and not has_unit:
            raise InvalidValueError(f"Among dates a window needs a unit, as in --window {window}d.")
        if has_unit and not dated:
            raise InvalidValueError("The times are numbers, so give --window with no unit.")


def _span(text: str) -> Any:
    match = re.fullmatch(r"(\d{1,19}(\.\d+)?) *(s|min|h|d|w)?", text.strip().lower(), re.ASCII)
    if not match:
        raise InvalidValueError(
            f"The window {text!r} is not a span. Give a number, and for dates one of the units "
            f"{', '.join(_SECONDS)}, as in --window 30d."
        )
    number = float(match[1]) if match[2] else int(match[1])
    if not match[3]:
        return number
    seconds = number * _SECONDS[match[3]]
    if seconds > _LONGEST_DAYS * _SECONDS["d"]:
        raise InvalidValueError(
            f"The window {text!r} is over {_LONGEST_DAYS:,} days. Leave it out."
        )
    return np.timedelta64(round(seconds * 10**6), "us")
