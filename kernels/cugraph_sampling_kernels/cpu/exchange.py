"""Pack one rank's picks for the wire, and merge all ranks' into the order of one process."""

from typing import NamedTuple

from ..portable import Array, Int, u64
from ..records import EDGE, NEIGHBOR
from .compiler import kernel
from .intrinsics import flat, prefetch

ROW, LENGTH = 0, 1  # columns of `Packed.runs`
_AHEAD = 64


class Columns(NamedTuple):
    offsets: Array
    rows: Array
    neighbors: Array
    edge_ids: Array


class Packed(NamedTuple):
    first_runs: Array  # [edge types + 1]
    runs: Array  # [runs, 2]: the asking rank's row, and its number of picks
    entries: Array  # [picks, 2]


class Renaming(NamedTuple):
    """From a part's rows or edge ids to the whole's: `names[firsts[edge type] + own]`."""

    names: Array  # empty where they need no renaming
    firsts: Array


@kernel
def pack(picks: Columns, rows: Renaming, edges: Renaming, out: Packed) -> Int:
    """Returns the number of runs. `out.runs` has a row per pick, and one more."""
    entries, runs, count = flat(out.entries), flat(out.runs), 0
    for t in range(len(picks.offsets) - 1):
        first, stop, base = picks.offsets[t], picks.offsets[t + 1], edges.firsts[t]
        out.first_runs[t], previous = count, -1
        for e in range(first, stop):
            edge, row = picks.edge_ids[u64(e)], picks.rows[u64(e)]
            if len(edges.names):
                prefetch(edges.names, base + picks.edge_ids[u64(min(e + _AHEAD, stop - 1))])
                edge = edges.names[u64(base + edge)]
            entries[u64(2 * e + NEIGHBOR)] = picks.neighbors[u64(e)]
            entries[u64(2 * e + EDGE)] = edge
            runs[u64(2 * count + ROW)], runs[u64(2 * count + LENGTH)] = row, e
            count += row != previous
            previous = row
        out.runs[u64(count), LENGTH] = stop
        for run in range(u64(out.first_runs[t]), u64(count)):
            out.runs[run, ROW] = rows.names[u64(rows.firsts[t] + out.runs[run, ROW])]
            out.runs[run, LENGTH] = out.runs[run + u64(1), LENGTH] - out.runs[run, LENGTH]
    out.first_runs[len(picks.offsets) - 1] = count
    return count


@kernel
def place_runs(
    first_runs: Array, runs: Array, cursors: Array, starts: Array, offsets: Array
) -> None:
    """Write where each run's picks start. `first_runs` has a row per rank, into `runs`."""
    at = 0
    for t in range(len(offsets) - 1):
        offsets[t], left = at, 0
        for rank in range(len(cursors)):
            cursors[rank] = first_runs[rank, t]
            left += first_runs[rank, t + 1] - first_runs[rank, t]
        for _ in range(left):
            best, lowest = 0, 1 << 62
            for rank in range(len(cursors)):
                ended = cursors[rank] == first_runs[rank, t + 1]
                row = 1 << 62 if ended else runs[u64(cursors[rank]), ROW]
                best, lowest = (rank if row < lowest else best), min(row, lowest)
            run = u64(cursors[u64(best)])
            starts[run] = at
            at += runs[run, LENGTH]
            cursors[u64(best)] += 1
    offsets[len(offsets) - 1] = at


@kernel
def unpack(packed: Packed, starts: Array, out: Columns) -> None:
    e = u64(0)
    for run in range(len(starts)):
        row, at = packed.runs[run, ROW], u64(starts[run])
        for to in range(at, at + u64(packed.runs[run, LENGTH])):
            out.rows[to], out.neighbors[to] = row, packed.entries[e, NEIGHBOR]
            out.edge_ids[to] = packed.entries[e, EDGE]
            e += u64(1)
