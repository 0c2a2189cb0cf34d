"""Gather many rows on CPU threads, into recycled memory."""

import numpy as np

from ....core import memory, threads
from ....core.devices import Array
from ....core.errors import InvalidValueError

WORTHWHILE_BYTES = 1 << 18
_BYTES_PER_THREAD = 1 << 21


def gather_bytes(rows: Array, ids: Array) -> Array:
    """`rows[ids]`, for a C-ordered uint8 matrix."""
    from cugraph_sampling_kernels.cpu.columns import copy_rows

    ids = np.ascontiguousarray(ids, np.int64)
    if ids.min() < 0 or ids.max() >= len(rows):  # users can write to a block's ids
        raise InvalidValueError(
            f"The ids run from {ids.min()} to {ids.max()}, but the feature has {len(rows):,} rows. "
            "Do not change NID or EID in place."
        )
    out = memory.empty((len(ids), rows.shape[1]), np.uint8)

    def copy(share: slice) -> None:
        copy_rows(rows.reshape(-1), rows.shape[1], ids[share], out[share].reshape(-1))

    threads.in_shares(copy, len(ids), out.nbytes // _BYTES_PER_THREAD)
    return out
