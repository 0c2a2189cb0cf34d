"""Lay a sample out as the frames that cuGraph's calls return."""

from typing import Any, NamedTuple

import numpy as np

from ...core.devices import Array
from ...core.grouping import spread
from ...graphs.features.tensors import gather_rows
from .batches import Keywords, Sampled
from .compression import compressed
from .edges import LoadedEdges
from .frames import on_device
from .loading import PROPERTIES
from .renumbering import Renumbered, renumbered
from .starts import Starts


class _Laid(NamedTuple):
    """Edges in rows. Uncompressed, each edge is a row."""

    majors: Array | None
    minors: Array
    major_offsets: Array | None
    edge_ids: Array
    bounds: Array  # of each (batch, hop) among the rows


def frames_of(
    edges: LoadedEdges, starts: Starts, sampled: Sampled, keywords: Keywords, by_hop: bool = False
) -> Any:
    """Return the edges' frame, then those of the offsets and of the renumbering if asked for.

    `by_hop` is the form of `uniform_neighbor_sample`, with an offset per batch and hop and a
    `batch_id` per row. The later calls have an offset per batch and a `batch_id` per edge.
    """
    device, xp, depth = edges.device, edges.device.xp, sampled.depth
    with device.activate():
        numbered = renumbered(starts, sampled, keywords) if keywords.renumber else None
        laid, labels = _laid(edges, sampled, numbered, keywords), on_device(starts.labels, device)
        num_rows = len(laid.minors) if laid.major_offsets is None else len(laid.major_offsets) - 1
        parts = spread(xp.arange(len(laid.bounds) - 1), laid.bounds, num_rows, xp)

        columns: dict[str, Array | None] = {} if laid.majors is None else {"majors": laid.majors}
        columns |= {"minors": laid.minors} | dict.fromkeys(PROPERTIES)
        columns |= edges.properties_at(
            sampled.typed.rows[laid.edge_ids], {kind: kind for kind in PROPERTIES}
        )
        if not keywords.return_offsets:
            columns["batch_id"] = gather_rows(labels, parts // depth if by_hop else sampled.batches)
        if keywords.return_hops:
            columns["hop_id"] = (parts % depth).astype(np.int32)
        if laid.major_offsets is not None:
            columns["major_offsets"] = laid.major_offsets

        frames = [columns]
        offsets = {"offsets": laid.bounds[:: 1 if by_hop else depth].copy(), "batch_id": labels}
        if keywords.return_offsets:
            frames.append(offsets)
        if numbered is not None:
            offsets["renumber_map_offsets"] = numbered.offsets
            frames.append({"renumber_map": edges.labels_at(numbered.nodes)})
            if not keywords.return_offsets:
                frames[-1]["batch_id"] = gather_rows(labels, numbered.batches)
        return tuple(map(edges.frame, frames)) if len(frames) > 1 else edges.frame(columns)


def frame_of_22_10(edges: LoadedEdges, sampled: Sampled) -> Any:
    """Return `sources`, `destinations` and `indices`, which holds the weight or else the type."""
    with edges.device.activate():
        sources, destinations = _labelled_ends(edges, sampled)
        kind = "weight" if "weight" in edges.properties else "edge_type"
        columns = {"sources": sources, "destinations": destinations}
        columns["indices"] = edges.device.xp.ones(len(sources), np.float32)
        rows = sampled.typed.rows[sampled.edge_ids]
        return edges.frame(columns | edges.properties_at(rows, {kind: "indices"}))


def _laid(
    edges: LoadedEdges, sampled: Sampled, numbered: Renumbered | None, keywords: Keywords
) -> _Laid:
    xp, ids = edges.device.xp, sampled.edge_ids
    if numbered is not None and keywords.compression != "COO":
        order, majors, major_offsets, bounds = compressed(sampled, numbered, keywords)
        majors = None if majors is None else edges.as_vertices(majors)
        minors = edges.as_vertices(numbered.minors[order])
        return _Laid(majors, minors, major_offsets, ids[order], bounds)
    if numbered is None:
        majors, minors = _labelled_ends(edges, sampled)
    else:
        majors, minors = map(edges.as_vertices, (numbered.majors, numbered.minors))
    bounds = xp.searchsorted(sampled.parts(), xp.arange(sampled.num_batches * sampled.depth + 1))
    return _Laid(majors, minors, None, ids, bounds)


def _labelled_ends(edges: LoadedEdges, sampled: Sampled) -> list[Array]:
    return [edges.labels_at(end[sampled.edge_ids]) for end in sampled.snapshot.ends("out")]
