"""Sample many labelled batches at once, with cuGraph's rules for each hop's sources."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...engine.arguments import one_of
from ...engine.backends import backend_for
from ...engine.devices import Array, to_host
from ...engine.errors import InvalidValueError
from ...engine.fanout import Fanout, resolve_fanout
from ...engine.grouping import sorted_distinct, to_global
from ...engine.hops import sample_layers
from ...engine.records import Nodes, Onward, Seeds
from ...engine.streams import stream_for, word
from ...sampling.edge_values import Names
from ...sampling.options import parse_options
from .edges import Edges, Typed


@dataclass(frozen=True)
class Settings:
    """The keyword arguments that cuGraph's three calls share, with its defaults."""

    with_replacement: bool = True
    with_biases: bool = False
    random_state: int | None = None
    return_offsets: bool = False
    prior_sources_behavior: str | None = None
    deduplicate_sources: bool = False
    return_hops: bool = True
    renumber: bool = False
    retain_seeds: bool = False
    compress_per_hop: bool = False
    compression: str = "COO"

    def __post_init__(self) -> None:
        if self.compression != "COO" or self.compress_per_hop:
            raise InvalidValueError(
                f"compression={self.compression!r} with compress_per_hop={self.compress_per_hop} "
                "is not supported. Use the default, 'COO'."
            )
        if self.prior_sources_behavior is not None:
            one_of(self.prior_sources_behavior, "prior_sources_behavior", ("carryover", "exclude"))


class Starts(NamedTuple):
    nodes: Array  # positions
    batches: Array  # per node, an index into `labels`
    labels: Array


class Sampled(NamedTuple):
    """Ordered by (batch, hop)."""

    rows: Array  # of the edge list
    batches: Array
    hops: Array


def sample_batches(
    edges: Edges, typed: Typed, starts: Starts, fanouts: Sequence[int | Fanout], settings: Settings
) -> Sampled:
    """A node in two batches draws anew in each, as any repeated node does."""
    if settings.with_biases and "weight" not in edges.properties:
        raise InvalidValueError("with_biases needs weights. Pass weight= when loading the edges.")
    graph, count = typed.graph, max(len(edges.labels.values), 1)
    names, replace = Names("weight" if settings.with_biases else None), settings.with_replacement
    options = parse_options("out", replace, names, None, None, "uniform", False)
    steps, stream = backend_for(graph._topology), stream_for(settings.random_state)
    sources = starts.batches * count + starts.nodes  # one number per (batch, node)
    earlier, parts = sources, list[Any]()
    for hop, fanout in enumerate(fanouts):
        seeds = Seeds(Nodes(sources % count, np.array([0, len(sources)])), repeats=True)
        rule, counts = (
            options.rule(graph, seeds.nodes, None, None),
            resolve_fanout(fanout, graph._schema, True, replace),
        )
        picks = sample_layers(steps, seeds, [counts], rule, Onward.EVERY_PICK, word(stream, hop))[
            0
        ].picks
        ids, batches = to_host(picks.edge_ids), sources[to_host(picks.rows)] // count
        rows = typed.rows[to_global(ids, picks.offsets, graph._topology.edge_offsets, np)]
        parts.append((rows, batches, np.full(len(rows), hop, np.int32)))

        reached = batches * count + edges.destinations[rows]
        if settings.prior_sources_behavior == "carryover":
            reached = np.append(sources, reached)
        elif settings.prior_sources_behavior == "exclude":
            reached = reached[~np.isin(reached, earlier)]
            earlier = np.append(earlier, reached)
        sources = sorted_distinct(reached) if settings.deduplicate_sources else reached
    rows, batches, hops = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(batches, kind="stable")
    return Sampled(rows[order], batches[order], hops[order])
