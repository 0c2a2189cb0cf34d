"""A loader's place in its epochs, which can be saved and restored."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..engine.errors import InvalidValueError
from .batching import Batching
from .epochs import Epoch
from .ranks import Share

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
            "shuffle": getattr(self._batching, "_shuffle", None),
            "ranks": self._share.ranks,
        }
