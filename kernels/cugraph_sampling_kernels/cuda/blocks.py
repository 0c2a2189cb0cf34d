"""What the threads of a block compute together.

Every thread of the block must make each call that has a barrier, so a loop around one needs bounds
that are the same in all threads. After such a call, a thread sees what the others wrote before it.
Values are int64.

`board` is a shared array of `WARPS` int64 cells, which the caller makes once. These functions
cannot make their own: numba-cuda links a function once for each caller, and NVVM refuses the second
copy of a shared array.
"""

from ..portable import Array, Int, i64, per_item
from .runtime import BLOCK, cuda
from .warps import WARP, ballot, first_lane, inclusive_scan, lane_id, warp_max

WARPS = BLOCK // WARP


@per_item
def thread_id() -> Int:
    return i64(cuda.threadIdx.x)


@per_item
def whole_blocks(count: Int) -> Int:
    """The bound for a loop over `count` items in which a block's threads take the same turns."""
    return (count + BLOCK - 1) // BLOCK * BLOCK


@per_item
def own_part(start: Int, stop: Int) -> tuple[Int, Int]:
    """This thread's part of a range. The parts lie in the order of the threads."""
    size = (stop - start + BLOCK - 1) // BLOCK
    low = min(start + thread_id() * size, stop)
    return low, min(low + size, stop)


@per_item
def from_thread(board: Array, value: Int, thread: Int) -> Int:
    """The `value` that `thread` holds."""
    if thread_id() == thread:
        board[0] = value
    cuda.syncthreads()
    received = board[0]
    cuda.syncthreads()
    return received


@per_item
def next_thread(board: Array, vote: Int, after: Int) -> Int:
    """The first thread past `after` whose `vote` is true, or -1."""
    lanes = ballot(vote and thread_id() > after)
    if lane_id() == 0:
        board[thread_id() // WARP] = lanes
    cuda.syncthreads()
    found = i64(-1)
    for warp in range(WARPS):
        if found < 0 and board[warp]:
            found = warp * WARP + first_lane(board[warp])
    cuda.syncthreads()
    return found


@per_item
def block_max(board: Array, value: Int) -> Int:
    largest = warp_max(value)
    if lane_id() == 0:
        board[thread_id() // WARP] = largest
    cuda.syncthreads()
    for warp in range(WARPS):
        largest = max(largest, board[warp])
    cuda.syncthreads()
    return largest


@per_item
def block_scan(board: Array, value: Int) -> tuple[Int, Int]:
    """The sum of `value` over the threads before this one, and over all."""
    within_warp = inclusive_scan(value)
    if lane_id() == WARP - 1:
        board[thread_id() // WARP] = within_warp
    cuda.syncthreads()
    before, total = within_warp - value, i64(0)
    for warp in range(WARPS):
        if warp < thread_id() // WARP:
            before += board[warp]
        total += board[warp]
    cuda.syncthreads()
    return before, total
