"""Sample many labelled batches at once, with cuGraph's rules for each hop's sources."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arguments import one_of
from ...core.devices import Array, to_host
from ...core.errors import InvalidValueError
from ...core.grouping import sorted_distinct, to_global
from ...core.streams import stream_for
from ...engine.batch import Layer, Nodes
from ...engine.fanout import Fanout
from ...engine.plan import Settings
from ...engine.rules import Onward
from ...engine.seeds import Seeds
from ...graphs.graph import data_of
from ...sampling.edge_values import Names
from ...sampling.options import parse_options, prepare
from .edges import Edges, Typed


@dataclass(frozen=True)
class Keywords:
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
    edges: Edges, typed: Typed, starts: Starts, fanouts: Sequence[int | Fanout], keywords: Keywords
) -> Sampled:
    """A node in two batches draws anew in each, as any repeated node does."""
    if keywords.with_biases and "weight" not in edges.properties:
        raise InvalidValueError("with_biases needs weights. Pass weight= when loading the edges.")
    graph, count = data_of(typed.graph), max(len(edges.labels.values), 1)
    asked = Settings(
        tuple(fanouts), "out", keywords.with_replacement, Onward.EVERY_PICK, keys="nested"
    )
    names = Names("weight" if keywords.with_biases else None)
    sources = starts.batches * count + starts.nodes  # one number per (batch, node)
    earlier, parts = sources, list[Any]()

    def frontier() -> Nodes:
        return Nodes(sources % count, np.array([0, len(sources)]))

    def follow(layer: Layer) -> Nodes:
        nonlocal sources, earlier
        picks = layer.picks
        ids, batches = to_host(picks.edge_ids), sources[to_host(picks.rows)] // count
        rows = typed.rows[to_global(ids, picks.offsets, graph.snapshot.edge_offsets, np)]
        parts.append((rows, batches, np.full(len(rows), len(parts), np.int32)))
        reached = batches * count + edges.destinations[rows]
        if keywords.prior_sources_behavior == "carryover":
            reached = np.append(sources, reached)
        elif keywords.prior_sources_behavior == "exclude":
            reached = reached[~np.isin(reached, earlier)]
            earlier = np.append(earlier, reached)
        sources = sorted_distinct(reached) if keywords.deduplicate_sources else reached
        return frontier()

    plan = prepare(graph, parse_options(asked, names), frontier())[0]
    plan.run(Seeds(frontier(), repeats=True), stream_for(keywords.random_state), follow=follow)
    rows, batches, hops = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(batches, kind="stable")
    return Sampled(rows[order], batches[order], hops[order])


def frames_of(
    edges: Edges, starts: Starts, sampled: Sampled, keywords: Keywords, hops: int | None = None
) -> Any:
    """The edges' frame, followed by those of the offsets and of the renumbering if asked for.

    There is an offset per batch, or per batch and hop if the number of `hops` is given.
    """
    ends = edges.sources[sampled.rows], edges.destinations[sampled.rows]
    every_batch, extras = np.arange(len(starts.labels) + 1), []
    parts = sampled.batches if hops is None else sampled.batches * hops + sampled.hops
    bounds = np.searchsorted(parts, np.arange(len(starts.labels) * (hops or 1) + 1))
    offsets = {"offsets": bounds, "batch_id": starts.labels}
    if keywords.renumber:
        majors, minors, nodes, batches = _renumbered(edges, starts, sampled, keywords.retain_seeds)
        majors, minors = edges.as_vertices(majors), edges.as_vertices(minors)
        mapping = {"renumber_map": edges.labels_at(nodes)}
        offsets["renumber_map_offsets"] = np.searchsorted(batches, every_batch)
        extras.append(
            mapping if keywords.return_offsets else mapping | {"batch_id": starts.labels[batches]}
        )
    else:
        majors, minors = map(edges.labels_at, ends)
    columns = {"majors": majors, "minors": minors}
    for kind in ("weight", "edge_id", "edge_type"):
        columns[kind] = edges.properties[kind][sampled.rows] if kind in edges.properties else None
    if keywords.return_offsets:
        extras.insert(0, offsets)
    else:
        columns["batch_id"] = starts.labels[sampled.batches]
    if keywords.return_hops:
        columns["hop_id"] = sampled.hops
    return tuple(map(edges.frame, (columns, *extras))) if extras else edges.frame(columns)


def _renumbered(
    edges: Edges, starts: Starts, sampled: Sampled, retain_seeds: bool
) -> tuple[Array, Array, Array, Array]:
    """Both ends as numbers within their batch, then the node and the batch of each number.

    A batch's nodes are ordered by the first hop that they appear in, sources first.
    """
    kept, count = slice(None if retain_seeds else 0), max(len(edges.labels.values), 1)
    nodes = edges.sources[sampled.rows], edges.destinations[sampled.rows], starts.nodes[kept]
    batches = sampled.batches, sampled.batches, starts.batches[kept]
    moments = np.concatenate([2 * sampled.hops, 2 * sampled.hops + 1, np.zeros_like(nodes[2])])
    pairs, pair_of = np.unique(
        np.concatenate(batches) * count + np.concatenate(nodes), return_inverse=True
    )
    firsts = np.full(len(pairs), np.iinfo(np.int64).max)
    np.minimum.at(firsts, pair_of, moments)
    batch_of = pairs // count
    order = np.lexsort((firsts, batch_of))
    numbers = np.argsort(order) - np.searchsorted(batch_of, batch_of)
    majors, minors = numbers[pair_of[: 2 * len(sampled.rows)]].reshape(2, -1)
    return majors, minors, pairs[order] % count, batch_of
