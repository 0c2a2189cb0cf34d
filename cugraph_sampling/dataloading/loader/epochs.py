"""The batches of one epoch, and how far the caller has come through them."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from ...core.devices import Array
from ...core.errors import InvalidValueError
from ...core.ids import host_ids
from ...core.streams import word
from ..base import own_streams
from ..batching.samplers import Batching, PlainBatching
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
            own = streams.root if (streams := own_streams(batching)) else None
            shared = own if share.root is None else share.root
            key = word(self._key, 0) if shared is None else word(shared, number)
            self._source = batching._epoch(key, delivered, share.ranks)  # noqa: SLF001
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


_STATE_VERSION = 1


class Progress:
    def __init__(self, batching: Iterable[Any], items: int, root: int, share: Share) -> None:
        self._batching, self._items, self._root, self._share = batching, items, root, share
        self._next: dict[str, Any] = {"number": 0}  # where the next iteration starts
        self._epoch: Epoch | None = None

    def start_epoch(self) -> Epoch:
        if self._epoch and isinstance(self._batching, Iterator):
            raise InvalidValueError(
                "The batch sampler is a generator, which the first epoch used up. "
                "Pass a list, or an object with __iter__."
            )
        self._epoch = Epoch(self._batching, self._items, self._root, self._share, **self._next)
        self._next = {"number": self._epoch.number + 1}
        return self._epoch

    def set_epoch(self, number: int) -> None:
        if number != self._next["number"]:
            self._next = {"number": number}
        if self._epoch:
            self._epoch.finished = True

    def state(self) -> dict[str, Any]:
        epoch, place = self._epoch, self._next
        if epoch and not epoch.finished:
            place = {"number": epoch.number, "delivered": epoch.delivered}
            place["saved"] = epoch.remaining()
        keys = {"root": self._root, "order": self._share.root}
        return {"version": _STATE_VERSION, **keys, "epoch": place, **self._shape()}

    def restore(self, state: Mapping[str, Any]) -> None:
        needed = {"root", "order", "epoch", *self._shape()}
        if state.get("version") != _STATE_VERSION or not needed <= set(state):
            raise InvalidValueError(
                f"The state is incomplete, or its version {state.get('version')!r} is unknown. "
                "Pass a DataLoader's state_dict(), or upgrade cugraph-sampling."
            )
        for name, own in self._shape().items():
            if state[name] != own:
                raise InvalidValueError(
                    f"The state has {name}={state[name]!r}, but this loader has {own!r}. "
                    "Build the loader as it was built then."
                )
        self._root, self._next, self._epoch = state["root"], dict(state["epoch"]), None
        self._share = replace(self._share, root=state["order"])

    def _shape(self) -> dict[str, Any]:
        """What must be the same for a state to fit."""
        return {
            "ids": self._items,
            "batch_size": self._batching.batch_size
            if isinstance(self._batching, Batching)
            else None,
            "shuffle": self._batching.shuffle
            if isinstance(self._batching, PlainBatching)
            else None,
            "ranks": self._share.ranks,
        }
