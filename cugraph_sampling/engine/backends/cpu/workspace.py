"""Working memory that batches reuse, since page faults on fresh arrays cost up to a quarter."""

import contextlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from cugraph_sampling_kernels.cpu.hop.listing import WorkArrays

from ....core.devices import Array
from ...snapshot import Snapshot

_LARGEST_KEPT = 1 << 26  # cells


class Workspace:
    """The memory of one batch at a time. Nothing in it is initialized but the table."""

    def __init__(self) -> None:
        self._arrays: dict[tuple[str, DTypeLike], Array] = {}
        self._work: dict[DTypeLike, WorkArrays] = {}
        self._table: Array = np.zeros(0, np.uint32)
        self._floor = np.ones(1, np.int64)

    def array(self, name: str, dtype: DTypeLike, rows: int, columns: int = 0) -> Array:
        """Return an array that is valid until the same name is asked for again."""
        size, kept = rows * (columns or 1), self._arrays.get((name, dtype))
        if kept is None or len(kept) < size:
            kept = np.empty(size + size // 4, dtype)
            if size <= _LARGEST_KEPT:
                self._arrays[name, dtype] = kept
        return kept[:size].reshape(rows, columns) if columns else kept[:size]

    def work(
        self, graph: Snapshot, dtype: DTypeLike, rows: int, scratch: int, labels: int
    ) -> WorkArrays:
        """Return arrays with more than `rows` rows, and a table that can take `labels` labels."""
        work, table = self._work.get(dtype), self._table_for(graph, labels)
        node_types = len(graph.node_offsets) - 1
        fits = work and rows < len(work.nodes) and scratch <= len(work.scratch)
        if work and fits and work.table is table and node_types < len(work.skip):
            return work
        rows = max(rows, len(work.nodes) - 1 if work else 0) + 1
        work = WorkArrays(
            self.array("nodes", dtype, rows),
            self.array("spans", dtype, rows, 2),
            self.array("listed", dtype, rows, 4),
            self.array("items", dtype, rows, 4),
            self.array("scratch", np.int64, max(scratch, len(work.scratch) if work else 0)),
            table,
            self._floor,
            *np.zeros((4, node_types + 1), np.int64),
        )
        if max(4 * rows, scratch) <= _LARGEST_KEPT:
            self._work[dtype] = work
        return work

    def table(self, graph: Snapshot, labels: int) -> tuple[Array, int]:
        """Return a cell per node, and the floor below which a cell counts as unseen."""
        table, floor = self._table_for(graph, labels), int(self._floor[0])
        self._floor[0] += labels
        return table, floor

    def _table_for(self, graph: Snapshot, labels: int) -> Array:
        table = self._table
        if len(table) < graph.num_nodes or (self._floor.item() + labels) >> 8 * table.itemsize:
            dtype = np.uint32 if labels < 2**31 else np.uint64
            self._table = np.zeros(max(graph.num_nodes, len(table)), dtype)
            self._floor[0] = 1
        return self._table


idle: list[Workspace] = []  # there are as many in all as batches have run at once


@contextlib.contextmanager
def borrowed() -> Iterator[Workspace]:
    yield (workspace := take())
    idle.append(workspace)  # not after an error, when helper threads may still be using it


def take() -> Workspace:
    try:
        return idle.pop()
    except IndexError:
        return Workspace()
