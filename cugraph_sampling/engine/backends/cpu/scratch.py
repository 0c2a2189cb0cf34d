"""Working memory that each CPU thread reuses: page faults on fresh arrays cost up to a quarter."""

import threading
import weakref
from typing import Any

import numpy as np

from cugraph_sampling_kernels.cpu.count import Work

from ....core.devices import Array
from ...records import Nodes

_LARGEST_KEPT = 1 << 26  # cells


class Scratch(threading.local):
    def __init__(self) -> None:
        self._arrays: dict[tuple[str, Any], Array] = {}
        self._work: dict[Any, Work] = {}
        self._table: Array = np.zeros(0, np.uint32)
        self._floor = self._ceiling = 1
        self._holds: weakref.ref[Nodes] | None = None

    def array(self, name: str, dtype: Any, rows: int, columns: int = 0) -> Array:
        """Uninitialized, and valid until this thread asks for the same name again."""
        size, kept = rows * (columns or 1), self._arrays.get((name, dtype))
        if kept is None or len(kept) < size:
            kept = np.empty(size + size // 4, dtype)
            if size <= _LARGEST_KEPT:
                self._arrays[name, dtype] = kept
        return kept[:size].reshape(rows, columns) if columns else kept[:size]

    def work(self, dtype: Any, rows: int) -> Work:
        """With more than `rows` rows. As with `array`, the next call may give the same memory."""
        work = self._work.get(dtype)
        if work is None or len(work.starts) <= rows:
            size = rows + rows // 4 + 1024
            shapes = size, (size, 2), (size, 4), (size, 4)
            work = Work(*(np.empty(s, dtype) for s in shapes), np.empty(size, np.int64))  # type: ignore[call-arg]
            if 4 * size <= _LARGEST_KEPT:
                self._work[dtype] = work
        return work

    def abandon(self) -> None:
        """Leave the arrays to helper threads that may still be reading them."""
        self._arrays, self._work = {}, {}

    def table(self, nodes: int, labels: int, known: Nodes | None) -> tuple[Array, int, bool]:
        """A cell per node, the floor below which a cell is unseen, and whether `known` is in it.

        The caller may write values up to `floor + labels`.
        """
        kept = known is not None and self._holds is not None and self._holds() is known
        floor, self._holds = self._floor if kept else self._ceiling, None
        if len(self._table) < nodes or floor + labels >= 1 << (8 * self._table.itemsize):
            dtype = np.uint32 if labels < 2**31 else np.uint64
            self._table, floor, kept = np.zeros(max(nodes, len(self._table)), dtype), 1, False
        self._floor, self._ceiling = floor, floor + labels
        return self._table, floor, kept

    def table_holds(self, nodes: Nodes) -> None:
        self._holds, self._ceiling = weakref.ref(nodes), self._floor + len(nodes.ids)


scratch = Scratch()
