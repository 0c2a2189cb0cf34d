"""The frames that cuGraph's calls return."""

from typing import Any

import numpy as np

from ...engine.devices import Array
from .batches import Sampled, Settings, Starts
from .edges import Edges


def frames_of(edges: Edges, starts: Starts, sampled: Sampled, settings: Settings) -> Any:
    """The edges' frame, followed by those of the offsets and of the renumbering if asked for."""
    ends = edges.sources[sampled.rows], edges.destinations[sampled.rows]
    every_batch, extras = np.arange(len(starts.labels) + 1), []
    offsets = {"offsets": np.searchsorted(sampled.batches, every_batch), "batch_id": starts.labels}
    if settings.renumber:
        majors, minors, nodes, batches = _renumbered(edges, starts, sampled, settings.retain_seeds)
        mapping = {"renumber_map": edges.labels_at(nodes)}
        offsets["renumber_map_offsets"] = np.searchsorted(batches, every_batch)
        extras.append(
            mapping if settings.return_offsets else mapping | {"batch_id": starts.labels[batches]}
        )
    else:
        majors, minors = map(edges.labels_at, ends)
    columns = {"majors": majors, "minors": minors}
    for kind in ("weight", "edge_id", "edge_type"):
        columns[kind] = edges.properties[kind][sampled.rows] if kind in edges.properties else None
    if settings.return_offsets:
        extras.insert(0, offsets)
    else:
        columns["batch_id"] = starts.labels[sampled.batches]
    if settings.return_hops:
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
