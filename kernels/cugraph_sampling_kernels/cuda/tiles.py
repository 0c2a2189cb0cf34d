"""Put a hop's runs in the order of their types with one scan, and no sort.

A *tile* is `TILE_ROWS` frontier rows, and a *cell* is one tile's runs of one type. Cells lie in the
order of the output. Each run adds itself to its cell's sums and list. After a scan of the sums, it
finds its place by reading that list, which has at most one run per row.
"""

from typing import NamedTuple

from ..portable import Array, Int, i64, per_item
from ..records import FrontierColumns
from .runtime import cuda

TILE_ROWS = 32


class Tiles(NamedTuple):
    """The arrays are empty where the runs are ordered in another way."""

    sums: Array  # each cell's runs, then each cell's picks; then the scan of all that
    heads: Array  # per cell, the first run of its list, counted from 1
    links: Array  # per run, the next of its list, or 0
    cells: Array  # per run


def count_cells(rows: int, batches: int, types: int) -> int:
    """Two batches that meet within a tile each have cells for it."""
    return (rows // TILE_ROWS + batches) * types


@per_item
def cell_of(frontier: FrontierColumns, types: Int, group: Int, row: Int) -> Int:
    batch, node_types = group // types, len(frontier.skip)
    first = frontier.offsets[batch * node_types] // TILE_ROWS
    tiles = frontier.offsets[(batch + 1) * node_types] // TILE_ROWS - first + 1
    return (first + batch) * types + group % types * tiles + row // TILE_ROWS - first


@per_item
def enlist(tiles: Tiles, cell: Int, run: Int, take: Int) -> None:
    cuda.atomic.add(tiles.sums, cell, 1)
    cuda.atomic.add(tiles.sums, len(tiles.heads) + cell, take)
    tiles.links[run] = cuda.atomic.exch(tiles.heads, cell, run + 1)
    tiles.cells[run] = cell


@per_item
def place(tiles: Tiles, takes: Array, run: Int) -> tuple[Int, Int]:
    """Return the numbers of runs and of picks that come before `run` in the output."""
    cell, cells = tiles.cells[run], len(tiles.heads)
    runs = tiles.sums[cell - 1] if cell else i64(0)
    picks = tiles.sums[cells + cell - 1] - tiles.sums[cells - 1]
    other = tiles.heads[cell] - 1
    while other >= 0:
        if other < run:
            runs, picks = runs + 1, picks + takes[other]
        other = tiles.links[other] - 1
    return runs, picks


@per_item
def count_listed_picks(tiles: Tiles) -> Int:
    return tiles.sums[len(tiles.sums) - 1] - tiles.sums[len(tiles.heads) - 1]
