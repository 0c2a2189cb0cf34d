"""Negatives for PyG's link loader that exist at their positive edge's time."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from ...core import draws
from ...core.devices import HOST, Array
from ...core.errors import InvalidValueError
from ...core.ids import as_array
from ...core.keys import root_of
from ...dataloading.links.births import Existing


class NegativesInTime:
    """Wraps a `NegativeSampling`, and draws again, exactly, where it names a future node.

    PyG tries five times and then takes the oldest node, even if that does not exist yet either.
    """

    def __init__(self, given: Any, positives: int, by_end: Mapping[str, Existing | None]) -> None:
        self._given, self._by_end, self.amount = given, by_end, given.amount
        self.is_binary, self.is_triplet = given.is_binary, given.is_triplet
        self._whole_rounds = math.ceil(given.amount) * positives

    def sample(self, count: int, endpoint: str, num_nodes: int) -> Any:
        """Return `count` nodes, which are dealt to the positive edges in rounds."""
        if endpoint not in self._by_end:
            return self._given.sample(count, endpoint, num_nodes)
        # PyG draws whole rounds at an end that has times, and so uses up as many random numbers.
        drawn = self._given.sample(self._whole_rounds, endpoint, num_nodes)[:count]
        if (alive := self._by_end[endpoint]) is None:
            return drawn
        alive, nodes = alive.at(np.arange(count) % len(alive.times)), drawn.cpu().numpy()
        if len(late := np.flatnonzero(alive.births.ranks[nodes] >= alive.counts)):
            nodes[late] = self._among(alive.at(late), endpoint)
        return torch.from_numpy(nodes)

    def _among(self, alive: Existing, endpoint: str) -> Array:
        name, nodes = f"{endpoint}_weight", alive.births.nodes
        sums, totals = None, alive.counts
        if (weights := getattr(self._given, name, None)) is not None:
            sums = draws.cumulative_weights(HOST.put(as_array(weights.double()))[nodes], name)
            totals = np.append(0, sums)[alive.counts]
        if not totals.all():
            raise InvalidValueError(
                f"No node that could be a negative {endpoint!r} exists at time "
                f"{alive.times[totals.argmin()]}. Give that edge a later edge_label_time, or "
                "leave it out."
            )
        ranks = draws.integers(root_of(int(torch.randint(2**63 - 1, ()))), len(totals), totals)
        return nodes[ranks if sums is None else np.searchsorted(sums, ranks, side="right")]
