"""Codes short text labels in a hash table that NumPy probes for a whole column at once.

Arrow's table waits for memory twice per label. Here those reads overlap, and the table lasts from
one chunk to the next. With millions of distinct labels, that halves the time to read a file.
"""

import numpy as np
import pyarrow as pa

from ...core.devices import Array
from ...core.grouping import index_dtype

LONGEST_PACKED = 64  # bytes; every label takes the room of the longest
_ROWS_AT_ONCE = 1 << 15  # which stay in the cache from one step to the next
_ODD, _FREE = np.uint64(0x9E3779B97F4A7C15), -1


def can_pack(text: pa.LargeStringArray) -> bool:
    """Zeros fill a packed label up, so it cannot hold one."""
    content, offsets = bytes_of(text)
    return bool(np.diff(offsets).max() <= LONGEST_PACKED and content.all())


class PackedBook:
    """Keeps each label as a row of 64-bit words, at the index that is its code."""

    def __init__(self) -> None:
        self.count = 0
        self._rows: Array = np.zeros((0, 1), np.uint64)
        self._slots: Array = np.full(2, _FREE, np.int32)  # codes, placed by linear probing

    def encode(self, columns: list[pa.LargeStringArray]) -> list[Array]:
        return [
            np.concatenate(
                [
                    self._encode(text[at:][:_ROWS_AT_ONCE])
                    for at in range(0, len(text), _ROWS_AT_ONCE)
                ]
            )
            for text in columns
        ]

    def codes(self) -> Array:
        return np.arange(self.count)

    def decode(self, codes: Array) -> pa.LargeStringArray:
        padded = self._rows.take(codes, axis=0).view(np.uint8)
        filled = padded != 0
        offsets = np.append(0, np.count_nonzero(filled, axis=1).cumsum())
        buffers = pa.py_buffer(offsets), pa.py_buffer(padded[filled])
        return pa.LargeStringArray.from_buffers(len(codes), *buffers)

    def _encode(self, text: pa.LargeStringArray) -> Array:
        rows = _packed(text, self._rows.shape[1])
        self._make_room(self.count + len(rows), rows.shape[1])
        at = self._homes(rows)
        codes, missed = self._probe(rows, at)
        waiting = missed
        while len(missed):
            rows, at = rows.take(missed, axis=0), (at[missed] + 1) % len(self._slots)
            codes[waiting], missed = self._probe(rows, at)
            waiting = waiting[missed]
        return codes

    def _probe(self, rows: Array, at: Array) -> tuple[Array, Array]:
        """Return the code in each slot, and the rows whose slot holds another label."""
        codes = self._slots.take(at)
        if len(free := np.flatnonzero(codes == _FREE)):
            self._slots[at[free]] = free  # of the rows that want one slot, one gets it
            new = free[self._slots[at[free]] == free]
            first, self.count = self.count, self.count + len(new)
            self._slots[at[new]] = np.arange(first, self.count)
            self._rows[first : self.count] = rows.take(new, axis=0)
            codes[free] = self._slots[at[free]]
        differences = self._rows.take(codes, axis=0) ^ rows
        differs = differences[:, 0]
        for word in differences.T[1:]:
            differs = differs | word
        return codes, np.flatnonzero(differs != 0)

    def _homes(self, rows: Array) -> Array:
        mixed = np.zeros(len(rows), np.uint64)
        for word in rows.T:
            mixed ^= word
            mixed ^= mixed >> np.uint64(32)
            mixed *= _ODD
        return (mixed >> np.uint64(65 - len(self._slots).bit_length())).view(np.int64)

    def _make_room(self, count: int, width: int) -> None:
        old = self._rows[: self.count]
        if count <= len(self._rows) and width == old.shape[1]:
            return
        size = 1 << (count - 1).bit_length()
        self._rows = np.zeros((size, width), np.uint64)
        self._rows[: len(old), : old.shape[1]] = old
        self._slots = np.full(4 * size, _FREE, index_dtype(size))
        for first in range(0, self.count, _ROWS_AT_ONCE):
            codes = np.arange(first, min(first + _ROWS_AT_ONCE, self.count))
            at = self._homes(self._rows[first : first + len(codes)])
            while len(codes):
                free = self._slots[at] == _FREE
                self._slots[at[free]] = codes[free]
                lost = self._slots[at] != codes
                codes, at = codes[lost], (at[lost] + 1) % len(self._slots)


def bytes_of(text: pa.LargeStringArray) -> tuple[Array, Array]:
    _, offset_bytes, content = text.buffers()
    offsets = np.frombuffer(offset_bytes, np.int64, len(text) + 1, 8 * text.offset)
    return np.frombuffer(content, np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def _packed(text: pa.LargeStringArray, least_words: int) -> Array:
    content, offsets = bytes_of(text)
    lengths = np.diff(offsets)
    size = 8 * max(least_words, -(-int(lengths.max()) // 8))
    padded = np.concatenate([content, np.zeros(size, np.uint8)])
    windows = np.ndarray(len(content) + 1, f"V{size}", padded, strides=(1,))
    rows = windows[offsets[:-1]].view(np.uint64).reshape(len(text), -1)
    masks = (np.tri(size + 1, size, -1, np.uint8) * np.uint8(255)).view(np.uint64)
    rows &= masks.take(lengths, axis=0)
    return rows
