"""Sample many labelled batches at once, with cuGraph's rules for each hop's sources."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core import draws
from ...core.arguments import one_of
from ...core.devices import Array, to_host
from ...core.errors import InvalidValueError
from ...core.grouping import to_global
from ...core.streams import stream_for
from ...engine.batch import Layer, Nodes
from ...engine.fanout import Fanout
from ...engine.plan import Settings
from ...engine.rules import Onward
from ...engine.seeds import Seeds
from ...engine.snapshot import Snapshot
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
    """Ordered by (batch, hop). The arrays lie on the graph's device."""

    typed: Typed
    edge_ids: Array  # global, in the typed graph
    batches: Array
    hops: Array

    @property
    def snapshot(self) -> Snapshot:
        return data_of(self.typed.graph).snapshot

    def rows(self) -> Array:
        """Return the rows of the edge list, on the host."""
        return self.typed.rows[to_host(self.edge_ids)]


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
    snapshot, device, xp = graph.snapshot, graph.device, graph.device.xp
    sources = device.put(starts.batches * count + starts.nodes)  # one number per (batch, node)
    earlier, parts = sources, list[Any]()

    def follow(layer: Layer) -> Nodes:
        nonlocal sources, earlier
        picks = layer.picks
        ids = to_global(picks.edge_ids, picks.offsets, snapshot.edge_offsets, xp)
        batches = sources[picks.rows] // count
        parts.append((ids, batches, xp.full(len(ids), len(parts), np.int32)))
        reached = batches * count + snapshot.destinations[ids]
        if keywords.prior_sources_behavior == "carryover":
            reached = xp.concatenate([sources, reached])
        elif keywords.prior_sources_behavior == "exclude":
            reached = reached[~xp.isin(reached, earlier)]
            earlier = xp.concatenate([earlier, reached])
        sources = draws.without_repeats(reached, xp) if keywords.deduplicate_sources else reached
        return Nodes(sources % count, np.array([0, len(sources)]))

    seeds = Nodes(starts.nodes.astype(np.int64), np.array([0, len(sources)]))
    plan = prepare(graph, parse_options(asked, names), seeds)[0]
    with device.activate():
        plan.run(Seeds(seeds, repeats=True), stream_for(keywords.random_state), follow=follow)
        ids, batches, hops = map(xp.concatenate, zip(*parts, strict=True))
        order = xp.argsort(batches, kind="stable")
        return Sampled(typed, ids[order], batches[order], hops[order])


def frames_of(
    edges: Edges, starts: Starts, sampled: Sampled, keywords: Keywords, hops: int | None = None
) -> Any:
    """The edges' frame, followed by those of the offsets and of the renumbering if asked for.

    There is an offset per batch, or per batch and hop if the number of `hops` is given.
    """
    rows, batch_of, hop_of = sampled.rows(), to_host(sampled.batches), to_host(sampled.hops)
    every_batch, extras = np.arange(len(starts.labels) + 1), []
    parts = batch_of if hops is None else batch_of * hops + hop_of
    bounds = np.searchsorted(parts, np.arange(len(starts.labels) * (hops or 1) + 1))
    offsets = {"offsets": bounds, "batch_id": starts.labels}
    if keywords.renumber:
        with sampled.snapshot.device.activate():
            numbered = renumbered(starts, sampled, keywords.retain_seeds)
            majors, minors, nodes, batches = map(to_host, numbered)
        majors, minors = edges.as_vertices(majors), edges.as_vertices(minors)
        mapping = {"renumber_map": edges.labels_at(nodes)}
        offsets["renumber_map_offsets"] = np.searchsorted(batches, every_batch)
        extras.append(
            mapping if keywords.return_offsets else mapping | {"batch_id": starts.labels[batches]}
        )
    else:
        majors, minors = map(edges.labels_at, (edges.sources[rows], edges.destinations[rows]))
    columns = {"majors": majors, "minors": minors}
    for kind in ("weight", "edge_id", "edge_type"):
        columns[kind] = edges.properties[kind][rows] if kind in edges.properties else None
    if keywords.return_offsets:
        extras.insert(0, offsets)
    else:
        columns["batch_id"] = starts.labels[batch_of]
    if keywords.return_hops:
        columns["hop_id"] = hop_of
    return tuple(map(edges.frame, (columns, *extras))) if extras else edges.frame(columns)


def renumbered(
    starts: Starts, sampled: Sampled, retain_seeds: bool
) -> tuple[Array, Array, Array, Array]:
    """Both ends as numbers within their batch, then the node and the batch of each number.

    A batch's nodes are ordered by the first hop that they appear in, sources first.
    """
    snapshot, ids, hops = sampled.snapshot, sampled.edge_ids, sampled.hops
    xp, count = snapshot.device.xp, max(snapshot.num_nodes, 1)
    kept = slice(None if retain_seeds else 0)
    seeds = snapshot.device.put(starts.batches[kept] * count + starts.nodes[kept])
    ends = [sampled.batches * count + end[ids] for end in snapshot.ends("out")]
    moments = xp.concatenate([2 * hops, 2 * hops + 1, xp.zeros(len(seeds), np.int64)])
    pairs, pair_of = xp.unique(xp.concatenate([*ends, seeds]), return_inverse=True)
    firsts = xp.full(len(pairs), np.iinfo(np.int64).max, np.int64)
    xp.minimum.at(firsts, pair_of, moments)
    batch_of = pairs // count
    order = xp.lexsort(xp.stack([firsts, batch_of]))
    numbers = xp.argsort(order) - xp.searchsorted(batch_of, batch_of)
    majors, minors = numbers[pair_of[: len(ids)]], numbers[pair_of[len(ids) : 2 * len(ids)]]
    return majors, minors, pairs[order] % count, batch_of
