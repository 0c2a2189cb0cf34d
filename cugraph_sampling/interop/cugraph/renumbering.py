"""Number each batch's vertices from 0, in the order that cuGraph specifies."""

from typing import NamedTuple

import numpy as np

from ...core.devices import Array
from .batches import Keywords, Sampled
from .starts import Starts


class Renumbered(NamedTuple):
    """The arrays lie on the graph's device."""

    majors: Array  # per edge, a number within its batch
    minors: Array
    nodes: Array  # the renumber map, as positions
    batches: Array  # per entry of the map
    offsets: Array  # of each batch in the map
    leading: Array  # per (batch, hop), how many vertices are majors by then or appeared before


def renumbered(starts: Starts, sampled: Sampled, keywords: Keywords) -> Renumbered:
    """Order a batch's vertices by the first hop that they appear in, majors first.

    A retained seed counts as a major of hop 0.
    """
    snapshot, ids, hops = sampled.snapshot, sampled.edge_ids, sampled.hops
    xp, count = snapshot.device.xp, max(snapshot.num_nodes, 1)
    kept = slice(None if keywords.retain_seeds else 0)
    seeds = snapshot.device.put(starts.batches[kept] * count + starts.nodes[kept])
    direction = "out" if keywords.sources_are_major else "in"
    ends = [sampled.batches * count + end[ids] for end in snapshot.ends(direction)]
    pairs, pair_of = xp.unique(xp.concatenate([*ends, seeds]), return_inverse=True)

    moments, per_batch = [2 * hops, 2 * hops + 1, xp.zeros(len(seeds), np.int32)], 2 * sampled.depth
    firsts = xp.full(len(pairs), per_batch, np.int32)
    xp.minimum.at(firsts, pair_of, xp.concatenate(moments))
    batch_of = pairs // count
    ranks = batch_of * per_batch + firsts
    order = xp.argsort(ranks, kind="stable")
    ranks, numbers = ranks[order], xp.empty(len(pairs), np.int64)

    offsets = xp.searchsorted(batch_of, xp.arange(sampled.num_batches + 1))
    numbers[order] = xp.arange(len(pairs)) - offsets[batch_of]
    majors, minors = numbers[pair_of[: len(ids)]], numbers[pair_of[len(ids) : 2 * len(ids)]]
    major_moments = 2 * xp.arange(sampled.num_batches * sampled.depth)
    leading = xp.searchsorted(ranks, major_moments, side="right").reshape(-1, sampled.depth)
    leading -= offsets[:-1, None]
    return Renumbered(majors, minors, pairs[order] % count, batch_of, offsets, leading)
