"""Which edges are one edge, seen from its two ends."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from ...core.devices import Array, to_host

Span = tuple[int, int]
_ROWS_AT_ONCE = 1 << 20  # so that a mapped column is never copied whole


class Mirrors:
    """The mirrors that `add_reverse`, `undirected` or a table's link made.

    `forward_of` gives, for a reverse type, the type that it mirrors id for id. `spans` gives, for
    an undirected type, the ranges of ids whose second half mirrors the first. A builder declares
    them, and each operation that keeps them passes them on.
    """

    def __init__(
        self, forward_of: Mapping[int, int], spans: Mapping[int, Sequence[Span]] | None = None
    ) -> None:
        self.forward_of, self.spans = forward_of, spans or {}

    def __reduce__(self) -> tuple[object, ...]:
        return Mirrors, (self.forward_of, self.spans)

    @cached_property
    def reverse_of(self) -> dict[int, int]:
        return {forward: reverse for reverse, forward in self.forward_of.items()}

    def other_type(self, edge_type: int) -> int | None:
        """Return the type that mirrors this one id for id, whichever was made from which."""
        return self.forward_of.get(edge_type, self.reverse_of.get(edge_type))

    def with_mirrors(self, edges: Mapping[int, Array]) -> dict[int, Array]:
        """Return host ids by type, with those of their mirrors added. Ids may repeat."""
        found = {t: [ids] for t, ids in edges.items()}
        for t, ids in edges.items():
            if (other := self.other_type(t)) is not None:
                found.setdefault(other, []).append(ids)
            for start, stop in self.spans.get(t, ()):
                rows = ids[(ids >= start) & (ids < stop)] - start
                found[t].append(start + (rows + (stop - start) // 2) % (stop - start))
        return {t: np.concatenate(parts) for t, parts in found.items()}

    def first_one_sided(self, edge_type: int, mask: Array) -> int | None:
        """Return the first undirected edge that a mask on the host hides in one direction only."""
        for start, stop in self.spans.get(edge_type, ()):
            half = (stop - start) // 2
            for first in range(start, start + half, _ROWS_AT_ONCE):
                last = min(first + _ROWS_AT_ONCE, start + half)
                differs = (mask[first:last] > 0) != (mask[first + half : last + half] > 0)
                if differs.any():
                    return first + int(differs.argmax())
        return None

    def among(self, ids: Array, offsets: Array) -> "Mirrors":
        """Return the mirrors of the graph that keeps the edges `ids`, which are grouped by type."""
        if not (self.forward_of or self.spans):
            return self
        kept = np.split(to_host(ids), offsets[1:-1])
        return Mirrors(
            {r: f for r, f in self.forward_of.items() if np.array_equal(kept[r], kept[f])},
            {t: _spans_among(spans, kept[t]) for t, spans in self.spans.items()},
        )

    def renumbered(self, types: Mapping[int, int]) -> "Mirrors":
        """Return the mirrors of a graph that has some of the types, each under a new number."""
        return Mirrors(
            {types[r]: types[f] for r, f in self.forward_of.items() if r in types and f in types},
            {types[t]: spans for t, spans in self.spans.items() if t in types},
        )


NO_MIRRORS = Mirrors({})


def _spans_among(spans: Sequence[Span], ids: Array) -> list[Span]:
    found = []
    for start, stop in spans:
        rows = np.flatnonzero((ids >= start) & (ids < stop))
        if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
            first, second = np.split(ids[rows], [len(rows) // 2])
            if np.array_equal(first + (stop - start) // 2, second):
                found.append((int(rows[0]), int(rows[-1]) + 1))
    return found
