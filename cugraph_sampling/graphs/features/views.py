"""DGL's dict-like views of features: `g.ndata`, `g.nodes[t].data` and their kin."""

from collections.abc import Callable, Hashable, Iterator, Mapping, MutableMapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from ...core.aliases import Tensor
from ...core.errors import InvalidTypeError, listing, unknown_name
from .sets import FeatureSet, LazyFeature
from .tensors import Values


class TypeData(MutableMapping[Hashable, Values]):
    """The features of one type."""

    def __init__(self, features: FeatureSet, group: int) -> None:
        self._features, self._group = features, group

    def __getitem__(self, name: Hashable) -> Values:
        return self._features.read(name, self._group)

    def __setitem__(self, name: Hashable, value: object) -> None:
        self._features.write(name, self._group, value)

    def __delitem__(self, name: Hashable) -> None:
        self._features.delete(name, self._group)

    def __contains__(self, name: object) -> bool:
        return self._features.has(name, self._group)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._features.names(self._group))

    def __len__(self) -> int:
        return len(self._features.names(self._group))

    def __repr__(self) -> str:
        return f"<{self._features.noun} features {listing(list(self))}>"


class AllTypesData(MutableMapping[Hashable, dict[Hashable, Values]]):
    """The features of several types: each name gives a dict by type."""

    def __init__(
        self, features: FeatureSet, types: Sequence[Hashable], index: Callable[[Hashable], int]
    ) -> None:
        self._features, self._types, self._index = features, types, index

    def __getitem__(self, name: Hashable) -> dict[Hashable, Values]:
        return {self._types[g]: self._features.read(name, g) for g in self._groups_with(name)}

    def __setitem__(self, name: Hashable, values: object) -> None:
        if isinstance(values, LazyFeature):
            self._features.mark(name, None, values)
            return
        if not isinstance(values, Mapping):
            raise InvalidTypeError(
                f"There are several {self._features.noun} types, so give {name!r} as a dict by "
                f"type: {listing(self._types)}."
            )
        self._features.write_types(name, {self._index(t): value for t, value in values.items()})

    def __delitem__(self, name: Hashable) -> None:
        self._groups_with(name)
        self._features.replace(name, None)

    def __contains__(self, name: object) -> bool:
        return self._features.has_anywhere(name)

    def __iter__(self) -> Iterator[Hashable]:
        return iter([name for name in self._features.features if name in self])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<{self._features.noun} features {listing(list(self))}, by type>"

    def _groups_with(self, name: Hashable) -> list[int]:
        groups = [group for group in range(len(self._types)) if self._features.has(name, group)]
        if not groups and self._types:
            raise unknown_name(f"{self._features.noun} feature", name, list(self))
        return groups


def data_view(
    features: FeatureSet, types: Sequence[Hashable], index: Callable[[Hashable], int]
) -> MutableMapping[Hashable, Any]:
    return TypeData(features, 0) if len(types) == 1 else AllTypesData(features, types, index)


class TypesView:
    """`view[type].data` gives one type's features, and `view(...)` its ids."""

    def __init__(
        self,
        features: FeatureSet,
        index: Callable[[Hashable], int],
        ids: Callable[..., Any] | None = None,
    ) -> None:
        self._features, self._index, self._ids = features, index, ids

    def __getitem__(self, name: Any) -> Any:
        everything = type(name) is slice and name == slice(None)
        return _space((TypeData(self._features, self._index(None if everything else name)),))

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return (self._ids or self._positions)(*args, **kwargs)

    def _positions(self, ntype: Hashable = None) -> Tensor:
        return self._features.rows(self._index(ntype))


class Space(NamedTuple):
    data: TypeData


_space = partial(tuple.__new__, Space)  # twice as quick as the class's own constructor
