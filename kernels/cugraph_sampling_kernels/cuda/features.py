"""Gather rows from mapped host memory, through a cache of the most used ones.

A row can lie in a few slots of the cache, and replaces the least used of their rows once it has
been used more. Whoever stamps a slot first with the gather's number owns it for that gather, so no
slot is both read and replaced.
"""

from typing import NamedTuple

from ..portable import Array, Int, i64, per_item
from .runtime import Kernel, cuda

WAYS = 8
CELLS_PER_SLOT = 16
MISS = -1  # in `Gather.found`; below it, a miss that fills the slot `MISS - 1 - found`


class RowCache(NamedTuple):
    """It may have no slots."""

    rows: Array
    ids: Array  # -1 where free
    hits: Array
    stamps: Array
    misses: Array  # several cells per slot, each for all rows of one remainder


class Gather(NamedTuple):
    source: Array  # [rows, words]
    ids: Array
    out: Array
    faults: Array  # its one cell is set if an id is out of range
    cache: RowCache
    found: Array  # per id, its slot; empty without a cache
    number: Int  # from 1 up


@per_item
def _sets(cache: RowCache) -> Int:
    return (len(cache.ids) + WAYS - 1) // WAYS


@per_item
def _uses(cache: RowCache, slot: Int) -> Int:
    """Hits are counted apart, or every row that shares a cell with a busy one would look busy."""
    return cache.hits[slot] + cache.misses[cache.ids[slot] % len(cache.misses)]


@per_item
def _in_range(job: Gather, row: Int) -> Int:
    return row >= 0 and row < len(job.source)


@per_item
def _stamp(job: Gather, slot: Int) -> Int:
    stamps = job.cache.stamps
    return stamps[slot] != job.number and cuda.atomic.exch(stamps, slot, job.number) != job.number


@Kernel
def look_up(count: Int, frame: Array) -> None:
    job = frame[0]
    cache, sets = job.cache, _sets(job.cache)
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        row, found = job.ids[i], i64(MISS)
        if _in_range(job, row):
            for slot in range(row % sets, len(cache.ids), sets):
                if cache.ids[slot] == row:
                    found = slot
            if found == MISS:
                cuda.atomic.add(cache.misses, row % len(cache.misses), 1)
            else:
                cuda.atomic.add(cache.hits, found, 1)
                cache.stamps[found] = job.number
        job.found[i] = found


@Kernel
def admit(count: Int, frame: Array) -> None:
    job = frame[0]
    cache, sets = job.cache, _sets(job.cache)
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        row = job.ids[i]
        if job.found[i] != MISS or not _in_range(job, row):
            continue
        taken, weakest, least = i64(-1), i64(-1), i64(cache.misses[row % len(cache.misses)])
        for slot in range(row % sets, len(cache.ids), sets):
            if cache.ids[slot] < 0:
                if _stamp(job, slot):
                    taken = slot
                    break
            elif _uses(cache, slot) < least:
                weakest, least = slot, _uses(cache, slot)
        if taken < 0 and weakest >= 0 and _stamp(job, weakest):
            taken = weakest
            cell = cache.ids[taken] % len(cache.misses)
            cuda.atomic.add(cache.misses, cell, cache.hits[taken])  # it may earn its way back
        if taken >= 0:
            cache.ids[taken], cache.hits[taken], job.found[i] = row, 0, MISS - 1 - taken


@Kernel
def copy_rows(count: Int, frame: Array) -> None:
    """A thread per word, so that neighboring threads read neighboring host memory."""
    job = frame[0]
    width = job.source.shape[1]
    for cell in range(cuda.grid(1), count, cuda.gridsize(1)):
        i, column = cell // width, cell % width
        row, found = job.ids[i], job.found[i] if len(job.found) else i64(MISS)
        if not _in_range(job, row):
            job.faults[0] = 1
        elif found >= 0:
            job.out[i, column] = job.cache.rows[found, column]
        else:
            job.out[i, column] = value = job.source[row, column]
            if found < MISS:
                job.cache.rows[MISS - 1 - found, column] = value
