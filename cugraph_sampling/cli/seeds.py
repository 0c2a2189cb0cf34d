"""Seeds as typed, to the graph's own labels by node type."""

from __future__ import annotations

import csv
import re
from typing import TYPE_CHECKING, Any

from ..engine.errors import (
    InvalidValueError,
    UnknownNameError,
    listing,
    unknown_name,
)

if TYPE_CHECKING:
    from ..graphs.graph import Graph

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")
_QUOTING = """Put double quotes round a label that holds a comma: --seeds '"Smith, J",B'."""


def split_seeds(lists: list[str]) -> list[str]:
    """Each `--seeds` value is one row of CSV."""
    seeds = []
    for text in lists:
        try:
            row = next(csv.reader([text], skipinitialspace=True, strict=True))
        except csv.Error:
            raise InvalidValueError(f"Cannot split the seeds {text!r}. {_QUOTING}") from None
        seeds += [seed.strip() for seed in row if seed.strip()]
    if not seeds:
        raise InvalidValueError("No seeds are given. Name at least one node, as in --seeds A,B.")
    return seeds


def seeds_by_type(graph: Graph, seeds: list[str], seed_type: str | None) -> dict[Any, list[Any]]:
    ntypes = {str(ntype): ntype for ntype in graph.ntypes}
    if seed_type is not None:
        if seed_type not in ntypes:
            raise unknown_name("node type", seed_type, ntypes)
        ntypes = {seed_type: ntypes[seed_type]}
    labels = {ntype: _labels_among(graph, ntype, seeds) for ntype in ntypes.values()}
    grouped: dict[Any, list[Any]] = {}
    for seed in seeds:
        owners = [ntype for ntype, found in labels.items() if seed in found]
        if not owners:
            raise _absent(graph, seed, list(ntypes.values()), seed_type, several=len(seeds) > 1)
        if len(owners) > 1:
            raise InvalidValueError(
                f"The seed {seed!r} is a node of the types {listing(owners)}. "
                "Choose one with --seed-type."
            )
        grouped.setdefault(owners[0], []).append(labels[owners[0]][seed])
    return grouped


def _labels_among(graph: Graph, ntype: Any, seeds: list[str]) -> dict[str, Any]:
    """The seeds that are nodes of this type, from their text to their label."""
    labels = graph.node_labels(ntype)
    wanted: set[Any] = set(seeds)
    if labels.dtype.kind in "iu":
        wanted = {int(seed) for seed in seeds if _PLAIN_INTEGER.fullmatch(seed)}
    return {str(label): label for label in wanted.intersection(labels.tolist())}


def _absent(
    graph: Graph, seed: str, ntypes: list[Any], seed_type: str | None, *, several: bool
) -> UnknownNameError:
    where = "the graph" if seed_type is None else f"type {seed_type!r}"
    examples = [str(label) for ntype in ntypes[:3] for label in graph.node_labels(ntype)[:3]]
    hint = f" {_QUOTING}" if several else ""
    return UnknownNameError(
        f"The seed {seed!r} is not a node of {where}. Labels include {listing(examples)}.{hint}"
    )
