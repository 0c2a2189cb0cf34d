"""The features of some types of another set, under other type numbers."""

from collections.abc import Hashable, Sequence
from typing import Any

from ...core.grouping import offsets_of
from .sets import FeatureSet
from .values import Deferred, Feature


def regrouped(parts: Sequence[tuple[FeatureSet, int]], like: FeatureSet) -> FeatureSet:
    """Return a set with a type for each of `parts`. It shares their values as they are now."""
    held: dict[Hashable, dict[int, Deferred]] = {}
    for new, (features, old) in enumerate(parts):
        for name in features.names(old):
            feature = features.features[name]
            _, links, path = feature.origin(old)
            # Going straight to the origin keeps a chain of derived graphs from nesting.
            held.setdefault(name, {})[new] = Deferred(*(path[0] if links else path[-1]), None)
    offsets = offsets_of([features.size(old) for features, old in parts])
    result = FeatureSet(
        like.noun, offsets, like.device, {n: Feature(None, h) for n, h in held.items()}
    )
    result.serves_one_batch = like.serves_one_batch
    return result


def of_types(features: FeatureSet, groups: Sequence[int]) -> FeatureSet:
    return regrouped([(features, group) for group in groups], features)


class SharedTypes(FeatureSet):
    """Some types of another set. Reads and assignments go to that set."""

    def __init__(self, whole: FeatureSet, groups: Sequence[int]) -> None:
        self._whole, self._groups, self.serves_one_batch = whole, groups, whole.serves_one_batch
        self.noun, self.device = whole.noun, whole.device
        self.offsets = offsets_of([whole.size(group) for group in groups])
        self._seen: tuple[dict[Hashable, Feature], dict[Hashable, Feature]] = {}, {}

    @property
    def features(self) -> dict[Hashable, Feature]:  # type: ignore[override]
        if self._seen[0] != (
            now := self._whole.features
        ):  # tables are kept by a feature's identity
            own = {
                name: Feature(
                    None,
                    {
                        new: Deferred(feature, old, None)
                        for new, old in enumerate(self._groups)
                        if feature.has(old)
                    },
                )
                for name, feature in now.items()
            }
            self._seen = dict(now), own
        return self._seen[1]

    def has(self, name: Hashable, group: int) -> bool:
        return self._whole.has(name, self._groups[group])

    def names(self, group: int) -> list[Hashable]:
        return self._whole.names(self._groups[group])

    def read(self, name: Hashable, group: int) -> Any:
        return self._whole.read(name, self._groups[group])

    def assign(self, name: Hashable, group: int, value: Any) -> None:
        self._whole.assign(name, self._groups[group], value)

    def delete(self, name: Hashable) -> None:
        for group in range(len(self._groups)):
            self.assign(name, group, None)

    def owner(self) -> FeatureSet:
        return self._whole.owner()
