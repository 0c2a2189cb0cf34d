"""Floyd's algorithm for many short runs at once, a run to a vector lane.

It gives the bits of `picks.pick_uniform`, which takes the runs that this leaves.
"""

from ...portable import Array, Int, i64, out_of_line, u64
from ...records import DEGREE, START
from ...rng import LOW_32, word
from ..intrinsics import on_stack, with_columns

GROUP = 128  # runs
_MOST_DRAWS = 32
_RANKS = _MOST_DRAWS * GROUP


@out_of_line
def floyd_in_lanes(
    items: Array, starts: Array, pending: Array, keys: Array, count: Int, out: Array
) -> Int:
    """Draw for the `pending` items of degree up to 64 that take as many edges as the first.

    The others stay in `pending` and `keys`; their number is returned.
    """
    take = starts[u64(pending[0] + 1)] - starts[u64(pending[0])] if count else 0
    if take > _MOST_DRAWS:
        return count
    chosen, lane_keys, tops = on_stack(GROUP), on_stack(GROUP), on_stack(GROUP)
    seen, doubts, ranks = on_stack(GROUP), on_stack(GROUP), on_stack(_RANKS)
    items, lanes, left = with_columns(items, 4), 0, 0
    for i in range(u64(count)):
        j, key = u64(pending[i]), keys[i]
        fits = (items[j, DEGREE] <= 64) & (starts[j + u64(1)] - starts[j] == take)
        lane = u64(lanes)
        chosen[lane], lane_keys[lane], tops[lane] = j, key, items[j, DEGREE] - take
        seen[lane] = doubts[lane] = 0
        pending[u64(left)], keys[u64(left)] = j, key
        lanes += fits
        left += not fits

    for draw in range(take):
        for lane in range(u64(lanes)):
            top = u64(tops[lane] + draw) & u64(63)
            product = (word(u64(lane_keys[lane]), draw) >> u64(32)) * (top + u64(1))
            doubts[lane] |= i64(product & LOW_32) - 64  # `below` might draw again
            rank = product >> u64(32)
            rank = top if (u64(seen[lane]) >> rank) & u64(1) else rank
            seen[lane] |= i64(u64(1) << rank)
            ranks[u64(draw * GROUP) + lane] = rank

    for lane in range(u64(lanes)):
        j = u64(chosen[lane])
        at, start = starts[j], items[j, START]
        for draw in range(take):
            out[u64(at + draw)] = start + ranks[u64(draw * GROUP) + lane]
        if doubts[lane] < 0:
            pending[u64(left)], keys[u64(left)] = j, lane_keys[lane]
            left += 1
    return left
