"""The node pairs that an edge type joins."""

from dataclasses import dataclass

import numpy as np

from ...core.devices import HOST, Array, Device
from ...core.draws import without_repeats
from ...core.errors import InvalidValueError
from ...core.sharing import cached_in
from ..contents import Contents, GraphData


@dataclass(frozen=True, eq=False)
class TakenCells:
    """Some cells of a matrix, numbered row by row. The others can be counted off in order."""

    width: int
    cells: Array  # sorted, distinct
    free_before: Array
    device: Device

    @staticmethod
    def of(width: int, cells: Array, device: Device = HOST) -> "TakenCells":
        cells = without_repeats(cells, device.xp)
        return TakenCells(width, cells, cells - device.xp.arange(len(cells)), device)

    def contains(self, cells: Array) -> Array:
        return self.free_below(cells + 1) == self.free_below(cells)

    def free_below(self, cells: Array) -> Array:
        return cells - self.device.xp.searchsorted(self.cells, cells)

    def nth_free(self, ranks: Array) -> Array:
        return ranks + self.device.xp.searchsorted(self.free_before, ranks, side="right")


def ends_on(
    device: Device, graph: GraphData, edge_type: int, ids: Array | None = None
) -> tuple[Array, Array]:
    """Return the int64 sources and destinations of one type's edges `ids`, or of all.

    Rows of two nodes stand for themselves.
    """
    if ids is not None and ids.ndim == 2:
        return device.put(ids[:, 0].copy()), device.put(ids[:, 1].copy())
    with graph.device.activate():
        rows = slice(None) if ids is None else graph.device.put(ids)
        u, v = (device.put(end[rows]).astype(np.int64) for end in graph.ends_of(edge_type))
    return u, v


def host_ends(graph: GraphData, edge_type: int, ids: Array | None = None) -> tuple[Array, Array]:
    return ends_on(HOST, graph, edge_type, ids)


def end_counts(graph: Contents, edge_type: int) -> tuple[int, int]:
    """The number of possible sources and destinations. Their product fits 64 bits."""
    u, v = graph.count_ends(edge_type)
    if u * v >= 2**63:
        raise InvalidValueError(
            f"{graph.schema.triples[edge_type]!r} has {u:,} by {v:,} possible pairs, past the "
            "limit of 2**63. Renumber its nodes with from_edgelist, or split the node types."
        )
    return u, v


@cached_in(lambda graph: graph.snapshot.home.cache)
def true_pairs(graph: GraphData, edge_type: int, *, by_source: bool) -> TakenCells:
    """The type's edges as cells of a matrix with a row per source, or else per destination."""
    device, turn = graph.snapshot.home.device, 1 if by_source else -1
    with device.building():
        rows, columns = ends_on(device, graph, edge_type)[::turn]
        width = end_counts(graph, edge_type)[::turn][1]
        return TakenCells.of(width, rows * width + columns, device)
