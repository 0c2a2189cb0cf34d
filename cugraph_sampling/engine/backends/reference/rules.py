"""The plain twin of each sampling rule, written from docs/reference/generator.md."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, count

from ....core.keys import word
from ....core.times import TIMELESS
from ...rules import Hop


@dataclass(frozen=True)
class PlainRun:
    hop: Hop
    fanout: int
    key: int
    whole: list[int]  # global edge ids, in the run's order
    eligible: list[int]  # those that the seed's time and the exclusions leave
    neighbor: Callable[[int], int]

    @property
    def replace(self) -> bool:
        return self.hop.rule.replace

    @property
    def take(self) -> int:
        degree = len(self.eligible)
        if self.fanout == -1 or degree == 0:
            return degree
        if self.hop.fanout.denominator:
            return math.ceil(degree * Fraction(self.fanout, self.hop.fanout.denominator))
        return self.fanout if self.replace else min(self.fanout, degree)

    @property
    def takes_all(self) -> bool:
        may_draw = self.replace and self.fanout != -1 and self.take > 0
        return self.take == len(self.eligible) and not may_draw


def below(key: int, draw: int, bound: int) -> int:
    for attempt in count():
        bits = word(key, draw + attempt * 2**40)
        if bound <= 2**32:
            value, rest = divmod((bits >> 32) * bound, 2**32)
            if rest >= 2**32 % bound:
                return value
        elif bits >= 2**64 % bound:
            return bits % bound
    raise AssertionError("unreachable")


def uniform(run: PlainRun) -> list[int]:
    degree = len(run.eligible)
    if run.replace:
        return [run.eligible[below(run.key, draw, degree)] for draw in range(run.take)]
    ranks: dict[int, None] = {}
    for draw, top in enumerate(range(degree - run.take, degree)):
        rank = below(run.key, draw, top + 1)
        ranks[top if rank in ranks else rank] = None
    return [run.eligible[rank] for rank in ranks]


def last(run: PlainRun) -> list[int]:
    values = run.hop.rule.values
    if values is None or values.times is None or values.times[run.eligible[0]] == TIMELESS:
        return uniform(run)
    return run.eligible[len(run.eligible) - run.take :]


def labor(run: PlainRun) -> list[int]:
    numbers, seen = {}, set()
    for rank, edge in enumerate(run.whole):
        neighbor = run.neighbor(edge)
        numbers[edge] = (
            word(run.key, rank) if neighbor in seen else word(run.hop.key, neighbor)
        ) >> 1
        seen.add(neighbor)
    kept = set(sorted(run.eligible, key=numbers.__getitem__)[: run.take])
    return [edge for edge in run.eligible if edge in kept]


def weighted(run: PlainRun) -> list[int]:
    values = run.hop.rule.values
    assert values is not None
    assert values.weights is not None
    weights = {edge: float(values.weights[edge]) for edge in run.whole}
    table = alias_table(list(weights.values()))
    attempts, picks = 8 * run.take + 32, list[int]()
    remaining = dict.fromkeys(run.eligible)

    def accept(edge: int) -> None:
        picks.append(edge)
        if not run.replace:
            del remaining[edge]

    for attempt in range(attempts):
        if len(picks) == run.take:
            break
        rank = alias_rank(table, run.key, attempt)
        if rank is not None and run.whole[rank] in remaining:
            accept(run.whole[rank])
    draw = 2 * attempts + len(picks)
    while missing := run.take - len(picks):
        exponent = max(math.frexp(max(weights[edge] for edge in remaining))[1], -1021)
        scale = Fraction(2) ** (62 - len(run.eligible).bit_length() - exponent)
        sums = list(accumulate(max(int(Fraction(weights[e]) * scale), 1) for e in remaining))
        edges = list(remaining)
        targets = (below(run.key, draw + d, sums[-1]) for d in range(missing))
        found = [edges[bisect_right(sums, target)] for target in targets]
        for edge in found if run.replace else dict.fromkeys(found):
            accept(edge)
        draw += missing
    return picks


def alias_rank(table: tuple[list[int], list[int | None]], key: int, attempt: int) -> int | None:
    shares, aliases = table
    slot = below(key, 2 * attempt, len(shares))
    keeps = word(key, 2 * attempt + 1) >> (len(shares).bit_length() + 2) < shares[slot]
    return slot if keeps else aliases[slot]


def alias_table(weights: list[float]) -> tuple[list[int], list[int | None]]:
    size, largest = len(weights), max(weights)
    capacity = 2 ** (62 - size.bit_length())
    *_, total = accumulate(weight / largest for weight in weights)  # in order, uncompensated
    factor = size * capacity * (1 - 2**-20) / total
    shares = [max(int(weight / largest * factor), 1) for weight in weights]
    aliases: list[int | None] = [None] * size
    light = deque(slot for slot in range(size) if shares[slot] <= capacity)
    for heavy in [slot for slot in range(size) if shares[slot] > capacity]:
        while shares[heavy] > capacity:
            slot = light.popleft()
            aliases[slot] = heavy
            shares[heavy] -= capacity - shares[slot]
        light.appendleft(heavy)
    return shares, aliases


RULES = {"uniform": uniform, "weighted": weighted, "last": last, "labor": labor}
