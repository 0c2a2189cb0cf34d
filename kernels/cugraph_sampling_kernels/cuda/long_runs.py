"""The sampling rules as a block of GPU threads calls them, so that it can share a long run.

Each thread brings one run, whose `take` is 0 if there is nothing to draw. LABOR and the weighted
rule's scans read every edge of a run. A thread does that alone for a short run. Then the block goes
through its long runs one by one, and each thread reads a part. The picks are the same either way.
"""

import numpy as np

from .. import labor, weighted
from ..eligible import eligible_stop
from ..portable import Array, Int, i64, out_of_line, per_item, u64
from ..records import Adjacency, Drawn, Limits, Request, Run
from ..rules import RULES, PickRule
from ..search import count_at_most
from .blocks import WARPS, block_max, block_scan, from_thread, next_thread, own_part, thread_id
from .runtime import BLOCK, cuda

LONG_RUN = 2048  # a block shares a run of more edges than this
_DIGIT_BITS = BLOCK.bit_length() - 1  # a thread for each value of a digit


@per_item
def _is_long(limits: Limits, run: Run) -> Int:
    return run.take > 0 and eligible_stop(limits, run) - run.start > LONG_RUN


@per_item
def _run_of(board: Array, run: Run, thread: Int) -> Run:
    return Run(
        u64(from_thread(board, i64(run.key), thread)),
        from_thread(board, run.node, thread),
        from_thread(board, run.edge_type, thread),
        from_thread(board, run.start, thread),
        from_thread(board, run.degree, thread),
        from_thread(board, run.take, thread),
        from_thread(board, run.at, thread),
    )


@per_item
def _pick_labor(
    adjacency: Adjacency, request: Request, limits: Limits, run: Run, drawn: Drawn
) -> None:
    board = cuda.shared.array(WARPS, np.int64)
    is_long = _is_long(limits, run)
    if run.take and not is_long:
        labor.pick_labor(adjacency, request, limits, run, drawn)
    owner = next_thread(board, is_long, -1)
    while owner >= 0:
        hop_key = from_thread(board, request.key, owner)  # batches that share a launch differ in it
        shared = _run_of(board, run, owner)
        lottery = labor.lottery_of(adjacency, limits, shared, hop_key)
        _keep_smallest_together(board, lottery, shared, drawn)
        owner = next_thread(board, is_long, owner)


@per_item
def _keep_smallest_together(board: Array, lottery: labor.Lottery, run: Run, drawn: Drawn) -> None:
    cutoff, ties = _select_cutoff(board, lottery, run)
    low, high = own_part(run.start, lottery.stop)
    smaller, equal = 0, 0
    for position in range(low, high):
        number = labor.number_of(lottery, position)
        if number <= cutoff and labor.takes_part(lottery, position):
            smaller += number < cutoff
            equal += number == cutoff
    smaller_before, equal_before = block_scan(board, smaller)[0], block_scan(board, equal)[0]
    at = run.at + smaller_before + min(equal_before, ties)
    labor.keep_up_to(lottery, low, high, cutoff, ties - equal_before, drawn.edge_ids, at)


@per_item
def _select_cutoff(board: Array, lottery: labor.Lottery, run: Run) -> tuple[Int, Int]:
    """Return a number, and how many edges that have it are kept beside all with a smaller one.

    This is a radix select. Each pass counts the candidates by their next digit, and narrows them to
    the digit at which the picks run out. The numbers are uniform, so a few passes settle it.
    """
    counts = cuda.shared.array(BLOCK, np.int32)
    lowest, shift, missing = i64(0), i64(63 - _DIGIT_BITS), run.take
    while True:
        counts[thread_id()] = 0
        cuda.syncthreads()
        for position in range(run.start + thread_id(), lottery.stop, BLOCK):
            digit = (labor.number_of(lottery, position) - lowest) >> shift
            if 0 <= digit < BLOCK and labor.takes_part(lottery, position):
                cuda.atomic.add(counts, digit, 1)
        cuda.syncthreads()
        count = i64(counts[thread_id()])
        before = block_scan(board, count)[0]
        last_digit = next_thread(board, before + count >= missing, -1)
        lowest += last_digit << shift
        missing -= from_thread(board, before, last_digit)
        if from_thread(board, count, last_digit) == missing or shift == 0:
            return lowest + ((1 << shift) - 1), missing
        shift = max(shift - _DIGIT_BITS, 0)


@per_item
def _pick_weighted(
    adjacency: Adjacency, request: Request, limits: Limits, run: Run, drawn: Drawn
) -> None:
    board = cuda.shared.array(WARPS, np.int64)
    count = i64(0)
    if run.take:
        count = weighted.pick_by_tries(adjacency, request, limits, run, drawn)
    needs_help = count < run.take and _is_long(limits, run)
    if count < run.take and not needs_help:
        weighted.pick_by_scans(limits, run, drawn, count, request.replace)
    owner = next_thread(board, needs_help, -1)
    while owner >= 0:
        shared = _run_of(board, run, owner)
        _scan_together(
            board, limits, shared, drawn, from_thread(board, count, owner), request.replace
        )
        owner = next_thread(board, needs_help, owner)


@out_of_line
def _scan_together(
    board: Array, limits: Limits, run: Run, drawn: Drawn, count: Int, replace: Int
) -> None:
    """Do `weighted.pick_by_scans`. The steps that take a turn per pick are the first thread's."""
    stop, draw = eligible_stop(limits, run), weighted.first_scan_draw(run, count)
    low, high = own_part(run.start, stop)
    while count < run.take:
        scan = weighted.ExactScan(limits, run, drawn, stop, count, replace)
        largest = block_max(board, weighted.largest_left(scan, low, high))
        own_sum = weighted.sum_left(scan, low, high, largest)
        before, total = block_scan(board, own_sum)
        if thread_id() == 0:
            weighted.draw_targets(scan, draw, total)
        cuda.syncthreads()
        first, last = weighted.target_cells(scan)
        first = count_at_most(drawn.scratch, first, last, before - 1)
        last = count_at_most(drawn.scratch, first, last, before + own_sum - 1)
        cuda.syncthreads()  # the targets are about to be overwritten
        weighted.find_targets(scan, low, high, largest, before, first, last)
        cuda.syncthreads()
        draw += run.take - count
        if thread_id() == 0:
            count = weighted.accept_targets(scan)
        count = from_thread(board, count, 0)


def _alone(rule: PickRule) -> PickRule:
    """For a rule whose work does not grow with a run's length."""

    @per_item
    def pick(
        adjacency: Adjacency, request: Request, limits: Limits, run: Run, drawn: Drawn
    ) -> None:
        if run.take:
            rule(adjacency, request, limits, run, drawn)

    return pick


BLOCK_RULES: dict[str, PickRule] = {
    **{name: _alone(rule) for name, rule in RULES.items()},
    "labor": _pick_labor,
    "weighted": _pick_weighted,
}
