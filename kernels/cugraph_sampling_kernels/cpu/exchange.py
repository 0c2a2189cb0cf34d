"""Pack one rank's picks for the wire, and merge all ranks' into the order of one process."""

from typing import NamedTuple

from ..portable import Array, Int, per_item, u64
from ..records import EDGE, NEIGHBOR
from .compiler import kernel
from .intrinsics import flat, prefetch

ROW, LENGTH = 0, 1  # columns of `Packed.runs`
_AHEAD, _LANES = 64, 12


class Merged(NamedTuple):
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
def pack(picks: Merged, rows: Renaming, edges: Renaming, out: Packed) -> Int:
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
def merge(packed: Packed, next_runs: Array, next_entries: Array, out: Merged) -> None:
    """`packed` has all ranks' arrays end to end, and a row of `first_runs` for each.

    `next_entries` comes with each rank's first entry.
    """
    first_runs, runs, entries = packed.first_runs, flat(packed.runs), flat(packed.entries)
    at, total = 0, len(out.rows)
    for t in range(len(out.offsets) - 1):
        out.offsets[t], left = at, 0
        for rank in range(len(next_runs)):
            next_runs[rank] = first_runs[rank, t]
            left += first_runs[rank, t + 1] - first_runs[rank, t]
        for _ in range(left):
            best, row = u64(0), 1 << 62
            for rank in range(u64(len(next_runs))):
                ended = next_runs[rank] == first_runs[rank, t + 1]
                own = 1 << 62 if ended else runs[u64(2 * next_runs[rank] + ROW)]
                best, row = (rank if own < row else best), min(own, row)
            length, source = runs[u64(2 * next_runs[best] + LENGTH)], next_entries[best]
            # Copying past a short run spares a mispredicted loop; the next run overwrites it.
            done = 0
            while done < length and max(at, source) + done + _LANES <= total:
                _copy(entries, source + done, out, at + done, row, _LANES)
                done += _LANES
            _copy(entries, source + done, out, at + done, row, length - done)
            at += length
            next_runs[best] += 1
            next_entries[best] += length
    out.offsets[len(out.offsets) - 1] = at


@per_item
def _copy(entries: Array, source: Int, out: Merged, at: Int, row: Int, count: Int) -> None:
    for e in range(count):
        out.rows[u64(at + e)] = row
    for e in range(count):
        out.neighbors[u64(at + e)] = entries[u64(2 * (source + e) + NEIGHBOR)]
    for e in range(count):
        out.edge_ids[u64(at + e)] = entries[u64(2 * (source + e) + EDGE)]
