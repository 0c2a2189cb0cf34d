"""The batches of one epoch, and how far the caller has come through them."""

import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sized
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from ...core.devices import Array
from ...core.errors import InvalidValueError
from ...core.ids import host_ids
from ...core.keys import KeySequence, delayed, reserve, root_of, seeding, word
from ..base import own_keys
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
        self.root = root
        self._iterator: Callable[[], Any] = lambda: None
        self._length = share.count(batching) if isinstance(batching, Batching) else None
        self._key, self._items, self._share = word(root, number), items, share
        self._read_ahead: deque[list[Array]] = deque()  # rounds taken, but not yet delivered
        # A foreign batch sampler may draw from any generator, so its batches are saved whole.
        # One without a length may never end; it is replayed instead.
        self._saves_batches = isinstance(batching, Sized) and not isinstance(batching, Batching)
        self._source: Iterator[Any]
        if saved is not None:
            self._source = iter(saved)
        elif isinstance(batching, Batching):
            own = streams.root if (streams := own_keys(batching)) else None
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

    def watch(self, iterator: Generator[Any]) -> None:
        self._iterator = weakref.ref(iterator)

    def is_open(self) -> bool:
        """Return whether the caller can still ask for a batch."""
        iterator = self._iterator()
        return not self.finished and iterator is not None and iterator.gi_frame is not None

    def is_over(self) -> bool:
        """Return whether nothing is left to resume. The caller may leave at the last batch."""
        return self.finished or (self.delivered == self._length and not self.is_open())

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
    """The loader's key and its epochs. `own` is always the sampler's streams, if it has any."""

    def __init__(
        self,
        batching: Iterable[Any],
        items: int,
        share: Share,
        random_state: int | None,
        own: KeySequence | None,
    ) -> None:
        self._batching, self._items, self._share = batching, items, share
        self._reserved = reserve(own) if random_state is None else None
        self._seeding = seeding(own)  # None while a loaded state has yet to be resumed
        self._root = word(*self._reserved) if self._reserved else root_of(random_state)
        self._next: dict[str, Any] = {"number": 0}  # where the next iteration starts
        self._after: dict[str, int] | None = None  # the epoch after that, if a peek came between
        self._is_numbered = False  # the caller chose the next epoch's number
        self._epochs: list[Epoch] = []  # the one that was last used comes last

    def start_epoch(self, own: KeySequence | None) -> Epoch:
        if self._epochs and isinstance(self._batching, Iterator):
            raise InvalidValueError(
                "The batch sampler is a generator, which the first epoch used up. "
                "Pass a list, or an object with __iter__."
            )
        self._follow_seed(own)
        epoch = Epoch(self._batching, self._items, self._root, self._share, **self._next)
        after = self._after or {"number": epoch.number + 1, "root": self._root}
        self._next, self._root, self._after = {"number": after["number"]}, after["root"], None
        self._seeding, self._is_numbered = seeding(own), False
        self._epochs = [*filter(Epoch.is_open, self._epochs), epoch]
        return epoch

    def count_delivery(self, epoch: Epoch) -> None:
        epoch.count_delivery()
        if epoch in self._epochs[:-1]:
            self._epochs = [*(other for other in self._epochs if other is not epoch), epoch]

    def set_epoch(self, number: int) -> None:
        if number != self._next["number"]:
            self._next, self._after = {"number": number}, None
        self._is_numbered = True
        for epoch in self._epochs:
            epoch.finished = True

    def state(self, own: KeySequence | None) -> dict[str, Any]:
        if epoch := self._under_way():
            root = epoch.root
            place: dict[str, Any] = {"number": epoch.number, "delivered": epoch.delivered}
            place["saved"] = epoch.remaining()
            after: Any = {"number": self._next["number"], "root": self._root}
            if after == {"number": epoch.number + 1, "root": root}:
                after = None
        else:
            self._follow_seed(own)
            root, place, after = self._root, self._next, self._after
        keys = {"root": root, "order": self._share.root} | ({"after": after} if after else {})
        return {"version": _STATE_VERSION, **keys, "epoch": place, **self._shape()}

    def _under_way(self) -> Epoch | None:
        """Return the epoch last used, unless it was a peek in the middle of one that goes on."""
        if not self._epochs or (last := self._epochs[-1]).is_over():
            return None
        going_on = (e for e in self._epochs[::-1] if e.is_open() and e.delivered >= last.delivered)
        return next(going_on, last)

    def _follow_seed(self, own: KeySequence | None) -> None:
        if self._reserved and self._seeding not in (None, now := seeding(own)):
            # Epochs keep their numbers, on which ranks agree, but draw as a new loader's would.
            steps = 0 if self._is_numbered else self._next["number"]
            self._reserved = reserve(own, self._reserved)
            self._root, self._seeding = delayed(word(*self._reserved), steps), now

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
        self._root, self._next, self._epochs = state["root"], dict(state["epoch"]), []
        self._after, self._seeding = state.get("after"), None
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
