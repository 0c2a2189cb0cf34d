"""A loader's ids, of one type or several, as one list that batches are positions into."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..engine.devices import Array
from ..engine.grouping import group_by
from ..engine.ids import is_tensor, selected_ids
from ..engine.seeds import flatten
from ..graphs.tensors import Tensor, to_tensor


class Indices:
    def __init__(self, given: Any, count_ids: Callable[[Any], int | None]) -> None:
        self._types = list(given) if isinstance(given, Mapping) else None
        parts = list(given.items()) if isinstance(given, Mapping) else [(None, given)]
        checked = [
            selected_ids(ids, count_ids(name), "seed" if name is None else f"{name!r} seed")
            for name, ids in parts
        ]
        self._ids, self._offsets = flatten(dict(enumerate(checked)), len(checked))
        self._device = next((ids.device for _, ids in parts if is_tensor(ids)), "cpu")

    def __len__(self) -> int:
        return len(self._ids)

    def batch(self, positions: Array) -> Tensor | dict[Any, Tensor]:
        """The ids at `positions`, as tensors where the given ones lay. Empty types are left out."""
        if self._types is None:
            return to_tensor(self._ids[positions]).to(self._device)
        types = np.searchsorted(self._offsets[1:], positions, side="right")
        order, offsets = group_by(types, len(self._types), np)
        ids = to_tensor(self._ids[positions[order]]).to(self._device)
        used = np.flatnonzero(np.diff(offsets))
        return {self._types[t]: ids[offsets[t] : offsets[t + 1]] for t in used}
