"""A loader's ids, of one type or several, as one list that batches are positions into."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...core.devices import Array
from ...core.errors import unknown_name
from ...core.grouping import group_by, groups_of
from ...core.ids import is_tensor, selected_ids
from ...engine.seeds import flatten
from ...graphs.features.tensors import to_tensor
from ...sampling.options import flat_times


class Indices:
    def __init__(self, given: Any, count_ids: Callable[[Any], int | None], seed_time: Any) -> None:
        self._types = list(given) if isinstance(given, Mapping) else None
        parts = list(given.items()) if isinstance(given, Mapping) else [(None, given)]
        checked = [
            selected_ids(ids, count_ids(name), "seed" if name is None else f"{name!r} seed")
            for name, ids in parts
        ]
        self._ids, self._offsets = flatten(dict(enumerate(checked)), len(checked))
        self._device = next((ids.device for _, ids in parts if is_tensor(ids)), "cpu")
        self._times = (
            None if seed_time is None else flat_times(seed_time, self._offsets, self._group)
        )

    def __len__(self) -> int:
        return len(self._ids)

    def digest(self) -> str:
        """Return a fingerprint of the ids, their types and their order."""
        digest = hashlib.sha256(repr((self._types, self._offsets.tolist())).encode())
        digest.update(np.ascontiguousarray(self._ids, np.int64).data)
        return digest.hexdigest()[:12]

    def batch(self, positions: Array, device: Any = None) -> tuple[Any, dict[str, Any]]:
        """The ids at `positions`, as tensors, and the sampler's options.

        They lie on `device`, or else where the given ones lay. Empty types are left out.
        """
        types = groups_of(positions, self._offsets, np)
        order, offsets = group_by(types, len(self._offsets) - 1, np)
        positions = positions[order]

        def by_type(values: Any) -> Any:
            if self._types is None:
                return values
            used = np.flatnonzero(np.diff(offsets))
            return {self._types[t]: values[offsets[t] : offsets[t + 1]] for t in used}

        options = {} if self._times is None else {"seed_time": by_type(self._times[positions])}
        return by_type(to_tensor(self._ids[positions]).to(device or self._device)), options

    def _group(self, name: Any) -> int:
        if name not in (self._types or ()):
            raise unknown_name("seed_time key", name, self._types or ())
        return (self._types or []).index(name)
