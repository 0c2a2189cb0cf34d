"""The batches of one epoch, and how far the caller has come through them."""

from collections import deque
from collections.abc import Iterable, Iterator, Sized
from itertools import chain, islice
from typing import Any

import numpy as np

from ..engine.devices import Array
from ..engine.errors import InvalidValueError
from ..engine.ids import host_ids
from ..engine.streams import word
from .batching import Batching
from .ranks import Share


class Epoch:
    """`batches` runs ahead of the caller if there are workers."""

    def __init__(
        self,
        batching: Iterable[Any],
        items: int,
        root: int,
        share: Share,
        number: int,
        delivered: int = 0,
        saved: list[list[int]] | None = None,
    ) -> None:
        self.number, self.delivered, self.finished = number, delivered, False
        self._key, self._items, self._share = word(root, number), items, share
        self._read_ahead: deque[list[Array]] = deque()  # rounds taken, but not yet delivered
        # A foreign batch sampler may draw from any generator, so its batches are saved whole.
        # One without a length may never end; it is replayed instead.
        self._saves_batches = isinstance(batching, Sized) and not isinstance(batching, Batching)
        self._source: Iterator[Any]
        if saved is not None:
            self._source = iter(saved)
        elif isinstance(batching, Batching):
            own = batching._streams.root if batching._streams else None
            shared = own if share.root is None else share.root
            key = word(self._key, 0) if shared is None else word(shared, number)
            self._source = batching._epoch(key, delivered, share.ranks)
        else:
            self._source = islice(batching, delivered * share.ranks, None)

    def batches(self) -> Iterator[tuple[int, Array]]:
        """Each batch's random key and positions."""
        rank, ranks = self._share.rank, self._share.ranks
        number = self.delivered * ranks + rank
        while batches := [self._checked(batch) for batch in islice(self._source, ranks)]:
            self._read_ahead.append(batches)
            # In a short last round, some ranks repeat a batch, so that all take the same steps.
            yield word(word(self._key, 1), number), batches[rank % len(batches)]
            number += ranks

    def count_delivery(self) -> None:
        self._read_ahead.popleft()
        self.delivered += 1

    def remaining(self) -> list[list[int]] | None:
        """All ranks' batches not yet delivered, unless they can be computed again."""
        if not self._saves_batches:
            return None
        unread = [self._checked(batch) for batch in self._source]
        self._source = iter(unread)
        return [batch.tolist() for batch in chain(*self._read_ahead, unread)]

    def _checked(self, batch: Any) -> Array:
        if isinstance(batch, tuple) and len(batch) == 2 and np.ndim(batch[0]):
            raise InvalidValueError(
                "The batch sampler yields (train, test) pairs. Yield one array per batch, as in "
                "[test for _, test in splitter.split(X, y)]."
            )
        if isinstance(batch, int | np.integer):
            raise InvalidValueError(
                f"The batch sampler yields single positions, such as {batch}. "
                "Wrap it in torch.utils.data.BatchSampler."
            )
        return host_ids(batch, self._items, "position from the batch sampler")
