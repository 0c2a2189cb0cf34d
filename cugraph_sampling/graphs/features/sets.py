"""The features of a graph's or a block's nodes or edges, by name."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ...core.devices import Array, Device, is_cupy
from ...core.errors import InvalidTypeError, InvalidValueError, unknown_name
from ...core.ids import is_tensor
from .tensors import Tensor, can_be_tensor, copied_ids, lasting_tensor, moved, torch
from .values import Deferred, Feature, IdRows, Resident, Rows

NID = EID = "_ID"
SEED = "_SEED"
_DEEPEST = 16  # graphs derived from one another, before the chain of their features is cut short


class LazyFeature:
    """Assigned as a feature, asks the loader to gather the graph's feature `name` ahead.

    The rows are `id_`, or by default those of `NID` or `EID`.
    """

    def __init__(self, name: Hashable | None = None, id_: Any = None) -> None:
        self.name, self.id_ = name, id_


class FeatureSet:
    """The features of nodes or of edges. `offsets` give each type's size."""

    serves_one_batch = False
    # What the loader should gather ahead, by name and type. The type None stands for all.
    marks: Mapping[tuple[Hashable, int | None], LazyFeature] = {}

    def __init__(
        self,
        noun: str,
        offsets: Array,
        device: Device,
        features: Mapping[Hashable, Feature] | None = None,
    ) -> None:
        self.noun, self.offsets, self.device = noun, offsets, device
        self.features = dict(features) if features else {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Only this set's own rows are pickled, and not the parent's."""
        groups = len(self.offsets) - 1
        own = {name: f.gathered(groups, self.device) for name, f in self.features.items()}
        state = {"marks": self.marks, "serves_one_batch": self.serves_one_batch}
        return FeatureSet, (self.noun, self.offsets, self.device, own), state

    def size(self, group: int | None) -> int:
        """Return the rows of one type, or of all."""
        offsets = self.offsets
        return int(offsets[-1] if group is None else offsets[group + 1] - offsets[group])

    def has(self, name: Hashable, group: int) -> bool:
        return name in self.features and self.features[name].has(group)

    def has_anywhere(self, name: Hashable) -> bool:
        return any(self.has(name, group) for group in range(len(self.offsets) - 1))

    def names(self, group: int) -> list[Hashable]:
        return [name for name, feature in self.features.items() if feature.has(group)]

    def feature(self, name: Hashable, group: int) -> Feature:
        if not self.has(name, group):
            raise unknown_name(f"{self.noun} feature", name, self.names(group))
        return self.features[name]

    def read(self, name: Hashable, group: int) -> Any:
        """Return a tensor where the values can be one. Inherited rows are gathered only once."""
        feature = self.feature(name, group)
        inherited = group not in feature.held or isinstance(feature.held[group], Deferred)
        value = feature.load(group)
        if inherited and feature.shares_ids(group):
            value = copied_ids(value)
        elif can_be_tensor(value) and (inherited or not isinstance(value, np.memmap)):
            value = lasting_tensor(value)
        if inherited:
            value = moved(value, self.device)
            # Learnable rows would go stale in a graph, and under `no_grad` would lose their tie.
            if feature.requires_grad(group) and not (self.serves_one_batch and value.requires_grad):
                return value
            if not self.serves_one_batch and is_tensor(value) and value.is_cuda:
                torch().cuda.current_stream(value.device).synchronize()  # threads may share it
        feature.keep(group, value)
        return value

    def write(self, name: Hashable, group: int, value: Any) -> None:
        if isinstance(value, LazyFeature):
            self.mark(name, group, value)
            return
        if not (is_tensor(value) or is_cupy(value) or isinstance(value, np.ndarray)):
            raise InvalidTypeError(
                f"The {self.noun} feature {name!r} is a {type(value).__name__}. "
                "Give a torch tensor, or a NumPy or CuPy array."
            )
        size = self.size(group)
        if not value.ndim or len(value) != size:
            raise InvalidValueError(
                f"The {self.noun} feature {name!r} has shape {tuple(value.shape)}. "
                f"Give one row for each of the {size:,} {self.noun}s."
            )
        self.assign(name, group, value)

    def assign(self, name: Hashable, group: int, value: Any) -> None:
        """Set one type's values unchecked. They may be `Deferred`, or None to delete them."""
        self.features[name] = (self.features.get(name) or Feature()).assigned(group, value)

    def mark(self, name: Hashable, group: int | None, mark: LazyFeature) -> None:
        self.marks = {**self.marks, (name, group): mark}

    def emptied(self) -> "FeatureSet":
        return FeatureSet(self.noun, self.offsets, self.device)

    def seen_from(self, device: Device) -> "FeatureSet":
        """Return a set that shares the values, and moves only the rows that are read."""
        if device == self.device:
            return self.to(device)
        return Selection(self, None, self.offsets, device, store_ids=False)

    def to(self, device: Device) -> "FeatureSet":
        """Return a set that shares the values. Memory maps and learnable parameters stay put."""

        def move(value: Any) -> Any:
            learnable = is_tensor(value) and value.requires_grad and value.is_leaf
            stays = learnable or isinstance(value, np.memmap) or device == self.device
            return value if stays else moved(value, device)

        def on_device(feature: Feature) -> Feature:
            rows, held = feature.rows, list(feature.held.items())
            if isinstance(rows, Resident) and device != self.device:
                held = [(group, value) for group, value in held if not rows.backs(group, value)]
            return Feature(rows, {group: move(value) for group, value in held}, feature.assignments)

        features = {name: on_device(feature) for name, feature in self.features.items()}
        result = FeatureSet(self.noun, self.offsets, device, features)
        result.marks, result.serves_one_batch = self.marks, self.serves_one_batch
        return result


class Selection(FeatureSet):
    """The features of the rows `ids` of another set. Making one costs nothing per feature."""

    def __init__(
        self,
        parent: FeatureSet,
        ids: Array | None,
        offsets: Array,
        device: Device,
        store_ids: bool = True,
        owners: Array | None = None,
        serves_one_batch: bool = False,
    ) -> None:
        self.noun, self.offsets, self.device, self.ids = parent.noun, offsets, device, ids
        self._inherited, self._owners = parent.features.copy(), owners
        self._ids_read: dict[int, Tensor] | None = {} if store_ids else None
        self.serves_one_batch = serves_one_batch

    @cached_property
    def features(self) -> dict[Hashable, Feature]:  # type: ignore[override]
        features, groups = {}, len(self.offsets) - 1
        for name, parent in self._inherited.items():
            features[name] = own = Feature(Rows(self.ids, self.offsets, parent))
            if own.depth >= _DEEPEST and not self.serves_one_batch:
                features[name] = own.shortened(groups)
        if self._ids_read is not None:
            features[NID] = Feature(IdRows(self.ids, self.offsets), self._ids_read)
        if self._owners is not None:
            features[SEED] = Feature(IdRows(self._owners, self.offsets))
        self._inherited, self._ids_read = {}, None
        return features

    def read(self, name: Hashable, group: int) -> Any:
        if (read := self._ids_read) is None or name != NID or self.device.is_cuda:
            return super().read(name, group)
        if group not in read:  # most batches are asked for their ids alone
            first, stop = self.offsets[group : group + 2].tolist()
            read[group] = copied_ids(self.ids[first:stop])  # type: ignore[index]
        return read[group]
