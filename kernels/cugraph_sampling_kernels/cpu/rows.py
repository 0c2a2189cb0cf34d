"""Gather feature rows, of any type, as bytes."""

from ..portable import Array, u64
from .compiler import kernel
from .intrinsics import prefetch

_LINE = 64


@kernel
def copy_rows(source: Array, width: int, ids: Array, out: Array) -> None:
    """`source` and `out` are flat, with `width` bytes per row."""
    ahead, fetched = max(4096 // max(width, _LINE), 2), min(width, 16 * _LINE)
    for i in range(len(ids)):
        soon = ids[u64(min(i + ahead, len(ids) - 1))] * width
        for byte in range(0, fetched, _LINE):
            prefetch(source, soon + byte)
        start, to = u64(ids[u64(i)] * width), u64(i * width)
        for byte in range(u64(width)):
            out[to + byte] = source[start + byte]
