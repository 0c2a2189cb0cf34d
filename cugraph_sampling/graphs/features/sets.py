"""The features of a graph's or a block's nodes or edges, by name."""

import warnings
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ...core.devices import Array, Device, is_cupy
from ...core.errors import InvalidTypeError, InvalidValueError, unknown_name
from ...core.ids import is_tensor
from .columns import from_series_or_frame
from .tensors import (
    Tensor,
    can_be_tensor,
    copied_ids,
    lasting_tensor,
    moved,
    torch,
    torch_device,
    was_written,
)
from .values import Deferred, Feature, IdRows, Resident, Rows

NID = EID = "_ID"
NTYPE = ETYPE = "_TYPE"
SEED = "_SEED"
_DEEPEST = 16  # graphs derived from one another, before the chain of their features is cut short


class LazyFeature:
    """Assigned as a feature, asks the loader to gather the graph's feature `name` ahead.

    The rows are `id_`, or by default those of `NID` or `EID`.
    """

    def __init__(self, name: Hashable | None = None, id_: Any = None) -> None:
        self.name, self.id_ = name, id_


def as_feature(value: Any, what: str, rows: int, noun: str) -> Any:
    """Return a tensor or an array as it is, and a Series or a frame as a new array."""
    if not (is_tensor(value) or is_cupy(value) or isinstance(value, np.ndarray)):
        given, value = value, from_series_or_frame(value, what)
        if value is None:
            raise InvalidTypeError(
                f"{what} is a {type(given).__name__}. "
                "Give a torch tensor, a NumPy or CuPy array, a Series or a frame."
            )
    if not value.ndim or len(value) != rows:
        raise InvalidValueError(
            f"{what} has shape {tuple(value.shape)}. Give one row for each of the {rows:,} {noun}s."
        )
    return value


class FeatureSet:
    """The features of nodes or of edges. `offsets` give each type's size."""

    serves_one_batch = False
    # Gives the type that `add_reverse` made from a type, while the two mirror each other.
    reverse_of: Callable[[int], int | None] | None = None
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

    def rows(self, group: int) -> Tensor:
        """Return the ids of one type."""
        return torch().arange(self.size(group), device=torch_device(self.device))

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
        if self.reverse_of is not None:
            self._tie(name, group)
        value = (self._as_built(name, group) if feature.twins else feature).load(group)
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
        what = f"The {self.noun} feature {name!r}"
        self.assign(name, group, as_feature(value, what, self.size(group), self.noun))

    def assign(self, name: Hashable, group: int, value: Any) -> None:
        """Set one type's values unchecked. They may be `Deferred`, or None to delete them."""
        self._tie(name, group)
        self.features[name] = (self.features.get(name) or Feature()).assigned(group, value)

    def delete(self, name: Hashable) -> None:
        del self.features[name]

    def owner(self) -> "FeatureSet":
        """Return the set that assignments change."""
        return self

    def _tie(self, name: Hashable, group: int) -> None:
        """Compare a type with its reverse once, before a user can change it.

        The values decide, because a store or a pickle does not say which columns are copies.
        """
        feature = self.features.get(name)
        if self.reverse_of is None or feature is None or name == EID:
            return
        if (reverse := self.reverse_of(group)) is not None and reverse not in feature.twins:
            feature.tie(reverse, group)

    def _as_built(self, name: Hashable, group: int) -> Feature:
        """Return the feature with a reverse type's own copy in place of what it follows.

        A loop that transforms each type in turn would otherwise transform the reverse twice.
        """
        feature = self.features[name]
        if (forward := feature.followed(group)) is None:
            return feature
        if forward in feature.assignments or was_written(feature.held.get(forward)):
            warnings.warn(
                f"This is a reverse type's original copy of {name!r}, but samples use the forward "
                "type's, which has changed. Read that one, or assign to the reverse type too.",
                stacklevel=4,
            )
        return Feature(feature.rows, feature.held)

    def mark(self, name: Hashable, group: int | None, mark: LazyFeature) -> None:
        self.marks = {**self.marks, (name, group): mark}

    def copy(self) -> "FeatureSet":
        """Return a set with the same features, whose assignments are its own."""
        result = FeatureSet(self.noun, self.offsets, self.device, self.features)
        result.marks, result.serves_one_batch = self.marks, self.serves_one_batch
        return result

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
            twins = {group: feature.followed(group) for group in list(feature.twins)}
            values = {group: move(value) for group, value in held}
            return Feature(rows, values, feature.assignments, twins)

        features = {name: on_device(feature) for name, feature in self.features.items()}
        result = FeatureSet(self.noun, self.offsets, device, features)
        result.reverse_of = self.reverse_of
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

    def copy(self) -> FeatureSet:
        if "features" in vars(self):
            return super().copy()
        result = object.__new__(Selection)  # `block.to(device)` must cost nothing per feature
        vars(result).update(vars(self))
        result._ids_read = None if self._ids_read is None else dict(self._ids_read)
        return result

    def read(self, name: Hashable, group: int) -> Any:
        if (read := self._ids_read) is None or name != NID or self.device.is_cuda:
            return super().read(name, group)
        if group not in read:  # most batches are asked for their ids alone
            first, stop = self.offsets[group : group + 2].tolist()
            read[group] = copied_ids(self.ids[first:stop])  # type: ignore[index]
        return read[group]
