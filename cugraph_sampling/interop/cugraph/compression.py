"""Compress renumbered edges into rows, as libcugraph's CSR, CSC, DCSR and DCSC forms have them.

A row holds the edges of one major, sorted by minor. All of this runs on the graph's device.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.devices import Array
from ...core.grouping import offsets_of
from .batches import Keywords, Sampled
from .renumbering import Renumbered


class CompressedRows(NamedTuple):
    order: Array  # of the edges
    majors: Array | None  # per row, where rows without edges are left out
    major_offsets: Array  # of each row among the ordered edges
    bounds: Array  # of each (batch, hop) among the rows


def compressed(sampled: Sampled, numbered: Renumbered, keywords: Keywords) -> CompressedRows:
    xp, parts = sampled.snapshot.device.xp, sampled.parts()
    if keywords.compress_per_hop or keywords.is_doubly_compressed:
        bounds = offsets_of(numbered.leading.reshape(-1), xp)
        rows = bounds[parts] + numbered.majors
    else:
        ends = _ends_of_hops(sampled, numbered, xp)
        bases = offsets_of(ends[:, -1], xp)
        bounds = xp.concatenate([bases[:1], (bases[:-1, None] + ends).reshape(-1)])
        rows = bases[sampled.batches] + numbered.majors
    order = xp.lexsort(xp.stack([numbered.minors, rows]))
    rows = rows[order]
    if not keywords.is_doubly_compressed:
        every_row = xp.arange(int(bounds[-1]) + 1)
        return CompressedRows(order, None, xp.searchsorted(rows, every_row), bounds)
    filled = rows[xp.flatnonzero(rows != xp.concatenate([rows[:1] - 1, rows[:-1]]))]
    major_offsets = xp.searchsorted(rows, xp.concatenate([filled, bounds[-1:]]))
    majors = numbered.majors[order[major_offsets[:-1]]]
    return CompressedRows(order, majors, major_offsets, xp.searchsorted(filled, bounds))


def _ends_of_hops(sampled: Sampled, numbered: Renumbered, xp: Any) -> Array:
    """Return, per (batch, hop), where the hop's rows end in the batch's one matrix.

    They end at the next row with an edge, past all majors so far. So a hop's rows hold just its
    edges, unless a later hop returns to one of them, which only a destination allows.
    """
    tops = xp.zeros(sampled.num_batches * sampled.depth, np.int64)
    xp.maximum.at(tops, sampled.parts(), numbered.majors + 1)
    tops = tops.reshape(-1, sampled.depth)
    for hop in range(1, sampled.depth):
        tops[:, hop] = xp.maximum(tops[:, hop], tops[:, hop - 1])
    bases, past_all = numbered.offsets[:-1, None], numbered.offsets[-1:]
    majors = xp.sort(numbered.offsets[sampled.batches] + numbered.majors)
    following = xp.concatenate([majors, past_all])[xp.searchsorted(majors, bases + tops)] - bases
    # Retained seeds have rows, with edges or without.
    return xp.maximum(xp.minimum(following, tops[:, -1:]), numbered.leading[:, :1])
