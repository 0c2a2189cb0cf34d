"""The features of a graph or block, by name. Deriving one costs a small object per name."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from ...core.devices import Array, Device, is_cupy
from ...core.errors import InvalidTypeError, InvalidValueError, unknown_name
from ...core.ids import is_tensor
from .tensors import can_be_tensor, lasting_tensor, moved, torch
from .values import Deferred, Feature, Resident, Rows, Whole

__all__ = ["EID", "NID", "SEED", "Feature", "FeatureSet", "LazyFeature", "Resident", "Rows"]

NID = EID = "_ID"
SEED = "_SEED"
_DEEPEST = 16  # graphs derived from one another, before their features are gathered


class LazyFeature:
    """Assigned as a feature, asks the loader to gather the graph's feature `name` ahead.

    The rows are `id_`, or by default those of `NID` or `EID`.
    """

    def __init__(self, name: Hashable | None = None, id_: Any = None) -> None:
        self.name, self.id_ = name, id_


class FeatureSet:
    """The features of a graph's nodes or of its edges; `offsets` give each type's size."""

    def __init__(
        self,
        noun: str,
        offsets: Array,
        device: Device,
        features: Mapping[Hashable, Feature] | None = None,
    ) -> None:
        self.noun, self.offsets, self.device = noun, offsets, device
        self.features = dict(features) if features else {}
        self.marks: dict[tuple[Hashable, int | None], LazyFeature] = {}  # None: every type
        self.serves_one_batch = False

    def __getstate__(self) -> dict[str, Any]:
        """Only this set's own rows are pickled, and not the parent's."""
        groups = len(self.offsets) - 1
        own = {name: f.gathered(groups, self.device) for name, f in self.features.items()}
        return vars(self) | {"features": own}

    def size(self, group: int | None) -> int:
        """The rows of one type, or of all."""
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
        """A tensor where the values can be one. Inherited rows are gathered once, on demand."""
        feature = self.feature(name, group)
        if type(rows := feature.rows) is Rows and rows.parent is None and group not in feature.held:
            value = rows.of(group)  # a batch's ids come this short way
            if type(value) is np.ndarray and value.dtype.kind == "i" and not self.device.is_cuda:
                return feature.held.setdefault(group, lasting_tensor(value))
        inherited = group not in feature.held or isinstance(feature.held[group], Deferred)
        value = feature.load(group)
        if can_be_tensor(value) and (inherited or not isinstance(value, np.memmap)):
            value = lasting_tensor(value)
        value = moved(value, self.device) if inherited else value
        if inherited and not self.serves_one_batch and is_tensor(value) and value.is_cuda:
            torch().cuda.current_stream(value.device).synchronize()  # other threads may read it
        if self.serves_one_batch or not (inherited and feature.requires_grad(group)):
            feature.held[group] = value  # learnable rows would go stale in a longer-lived graph
        return value

    def write(self, name: Hashable, group: int, value: Any) -> None:
        if isinstance(value, LazyFeature):
            self.marks[name, group] = value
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
        self._replace(name, group, value)

    def defer(self, name: Hashable, group: int, parent: Feature, source: int, ids: Array) -> None:
        self._replace(name, group, Deferred(parent, source, ids))

    def emptied(self) -> "FeatureSet":
        return FeatureSet(self.noun, self.offsets, self.device)

    def delete(self, name: Hashable, group: int) -> None:
        self.feature(name, group)
        self._replace(name, group, None)

    def select(self, ids: Array, offsets: Array, device: Device, store_ids: bool) -> "FeatureSet":
        """The features of the rows `ids`, which are grouped by type."""
        selected = FeatureSet(self.noun, offsets, device)
        for name, feature in list(self.features.items()):
            if feature.depth >= _DEEPEST:
                self._flatten(name)
            selected.features[name] = Feature(Rows(ids, offsets, self.features[name]))
        if store_ids:
            selected.features[NID] = Feature(Rows(ids, offsets))
        return selected

    def seen_from(self, device: Device) -> "FeatureSet":
        """A set that shares the values, and moves only the rows that are read."""
        if device == self.device:
            return self.to(device)
        features = {name: Feature(Whole(feature)) for name, feature in self.features.items()}
        return FeatureSet(self.noun, self.offsets, device, features)

    def to(self, device: Device) -> "FeatureSet":
        """A set that shares the values; memory maps and learnable parameters stay put."""

        def move(value: Any) -> Any:
            learnable = is_tensor(value) and value.requires_grad and value.is_leaf
            stays = learnable or isinstance(value, np.memmap) or device == self.device
            return value if stays else moved(value, device)

        def on_device(feature: Feature) -> Feature:
            rows, held = feature.rows, list(feature.held.items())
            if isinstance(rows, Resident) and device != self.device:
                held = [(group, value) for group, value in held if not rows.backs(group, value)]
            return Feature(rows, {group: move(value) for group, value in held})

        features = {name: on_device(feature) for name, feature in self.features.items()}
        result = FeatureSet(self.noun, self.offsets, device, features)
        result.marks = dict(self.marks)
        return result

    def _flatten(self, name: Hashable) -> None:
        feature, groups = self.features[name], len(self.offsets) - 1
        if not any(map(feature.requires_grad, filter(feature.has, range(groups)))):
            self.features[name] = feature.gathered(groups, self.device)

    def _replace(self, name: Hashable, group: int, value: Any) -> None:
        old = self.features.get(name) or Feature()
        self.features[name] = Feature(old.rows, {**old.held, group: value})
