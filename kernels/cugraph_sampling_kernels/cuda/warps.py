"""What the 32 lanes of a warp compute together.

Every lane of the warp must make each of these calls, so a loop around one needs bounds that are the
same in all lanes. Values are int64.
"""

from ..portable import Int, i64, per_item
from .runtime import cuda

WARP = 32
ALL_LANES = 0xFFFFFFFF


@per_item
def lane_id() -> Int:
    return i64(cuda.laneid)


@per_item
def from_lane(value: Int, lane: Int) -> Int:
    """The `value` that `lane` holds."""
    return cuda.shfl_sync(ALL_LANES, i64(value), lane)


@per_item
def ballot(vote: Int) -> Int:
    """A bit for each lane, set where its `vote` is true."""
    return i64(cuda.ballot_sync(ALL_LANES, vote)) & ALL_LANES


@per_item
def count_lanes(lanes: Int) -> Int:
    return i64(cuda.popc(lanes))


@per_item
def first_lane(lanes: Int) -> Int:
    """The lowest lane of a ballot, or -1 if it has none."""
    return i64(cuda.ffs(lanes)) - 1


@per_item
def warp_sum(value: Int) -> Int:
    total = i64(value)
    for step in range(5):
        total += cuda.shfl_xor_sync(ALL_LANES, total, 1 << step)
    return total


@per_item
def warp_max(value: Int) -> Int:
    largest = i64(value)
    for step in range(5):
        largest = max(largest, cuda.shfl_xor_sync(ALL_LANES, largest, 1 << step))
    return largest


@per_item
def inclusive_scan(value: Int) -> Int:
    """The sum of `value` over this lane and those before it."""
    total = i64(value)
    for step in range(5):
        earlier = cuda.shfl_up_sync(ALL_LANES, total, 1 << step)
        if lane_id() >= 1 << step:
            total += earlier
    return total
