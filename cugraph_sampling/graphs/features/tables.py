"""What a graph computes from its columns, and how it learns that they have changed."""

from collections.abc import Collection, Hashable
from operator import attrgetter, methodcaller
from weakref import WeakSet

from ...core.ids import is_tensor
from .sets import FeatureSet

_IS_READ, _WRITES = attrgetter("is_read"), attrgetter("_version")
_ADDRESS = methodcaller("data_ptr")


class Table:
    """Something computed from the features `names`. Deleting one of them frees it.

    Copies of a graph share it until their columns differ, so it knows its `graphs`.
    """

    def __init__(self, names: Collection[Hashable]) -> None:
        self.names, self.graphs = names, WeakSet[object]()


class Watch:
    """The columns of one feature at one moment, and their versions.

    `is_current` is asked for every batch, so it runs no Python code per type.
    """

    def __init__(self, features: FeatureSet, name: Hashable) -> None:
        feature = features.features.get(name)
        self.name, self._revision = name, feature and feature.revision
        types = range(features.num_types)
        self.columns = {t: feature.column(t) for t in types if feature.has(t)} if feature else {}
        # A read may make a tensor, whose writes then have to be watched too.
        self._unread = [link for column in self.columns.values() for link in column.unread_chain()]
        origins = {t: column.origin()[0] for t, column in self.columns.items()}
        for origin in origins.values():
            origin.track()
        self._tensors = [origin.values for origin in origins.values() if is_tensor(origin.values)]
        self._is_learnable = any(tensor.requires_grad for tensor in self._tensors)
        self._state = self._read_state()
        self.versions = {t: (self.columns[t], c, c.version) for t, c in origins.items()}

    def is_current(self, features: FeatureSet) -> bool:
        feature = features.features.get(self.name)
        if (feature and feature.revision) is not self._revision or self._is_learnable:
            return False
        return not any(map(_IS_READ, self._unread)) and self._read_state() == self._state

    def _read_state(self) -> list[int]:
        return [*map(_WRITES, self._tensors), *map(_ADDRESS, self._tensors)]
