"""Read edges in the forms that DGL names "coo", "csr" and "csc"."""

from typing import Any

import numpy as np

from ...core.arguments import one_of
from ...core.devices import device_of
from ...core.errors import InvalidValueError
from ...core.grouping import counts_of, spread
from ...core.ids import checked_ids


def as_pair(edges: Any) -> tuple[Any, tuple[int, int]]:
    """Return `(u, v)`, and how many sources and destinations the form itself declares."""
    if not (isinstance(edges, tuple) and len(edges) == 2 and isinstance(edges[0], str)):
        return edges, (0, 0)
    form, arrays = one_of(edges[0], "The format", ("coo", "csr", "csc")), edges[1]
    if form == "coo":
        return arrays, (0, 0)
    if not isinstance(arrays, tuple | list) or len(arrays) != 3:
        raise InvalidValueError(
            f"{form!r} takes (indptr, indices, edge ids), not {arrays!r:.60}. The ids may be empty."
        )
    others = checked_ids(arrays[1], None, f"{form} index")
    device, total = device_of(others), len(others)
    starts = device.put(checked_ids(arrays[0], total + 1, "indptr entry")).astype(np.int64)
    ids, xp = device.put(checked_ids(arrays[2], total, "edge id")), device.xp
    with device.activate():
        if not len(starts) or starts[0] != 0 or starts[-1] != total or (xp.diff(starts) < 0).any():
            raise InvalidValueError(f"indptr must rise from 0 to the number of indices, {total:,}.")
        own = spread(np.arange(len(starts) - 1), starts, total, xp)
        if len(ids):
            if len(ids) != total or counts_of(ids.astype(np.int64), total, xp).max() > 1:
                raise InvalidValueError(f"Give each edge id from 0 to {total - 1:,} once, or none.")
            own, others = own[order := xp.argsort(ids)], others[order]
    rows = len(starts) - 1
    return ((own, others), (rows, 0)) if form == "csr" else ((others, own), (0, rows))
