"""Attributes of samplers and loaders: an assignment is honored or refused, and never ignored.

A class declares an attribute as a `Setting` to check or refuse what is assigned to it. It extends
`Configured` to parse its attributes together, and only when they have changed.
"""

import copy
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, ClassVar, Generic, TypeVar

from .arguments import whole_number
from .errors import InvalidValueError
from .keys import KeySequence, root_of

T = TypeVar("T")


class Setting(Generic[T]):
    """An attribute that stores `check(instance, value)`. It can decorate the method that checks."""

    def __init__(self, check: Callable[[Any, Any], T]) -> None:
        self._check = check
        self.__doc__ = check.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type | None = None) -> T:
        stored = {self.name: self} if instance is None else vars(instance)
        if self.name not in stored:
            raise AttributeError(f"{type(instance).__name__} does not keep its {self.name}.")
        return stored[self.name]  # type: ignore[return-value]

    def __set__(self, instance: object, value: object) -> None:
        vars(instance)[self.name] = self._check(instance, value)


class Count(Setting[int]):
    """A whole number."""

    def __init__(self, least: int) -> None:
        super().__init__(lambda _, value: whole_number(value, self.name, least))


class Fixed(Setting[T]):
    """An argument that only the constructor reads. After `freeze`, it refuses any other value."""

    def __init__(self) -> None:
        super().__init__(self._unchanged)

    def _unchanged(self, instance: object, value: T) -> T:
        stored, kind = vars(instance), type(instance).__name__
        if "_is_frozen" in stored and value is not stored.get(self.name, self):
            raise InvalidValueError(
                f"{self.name} cannot be set to {value!r:.60} once a {kind} is made. "
                f"Make a new {kind}."
            )
        return value


def freeze(instance: object, **readable: object) -> None:
    """End a constructor: store the `Fixed` attributes that can be read, and fix them all."""
    vars(instance).update(readable, _is_frozen=True)


class Seeded:
    """Has a `random_state`. Assigning one starts its sequence of keys from the beginning."""

    _keys: KeySequence | None = None

    @Setting
    def random_state(self, value: int | None) -> int | None:
        self._keys = None if value is None else KeySequence(root_of(value))
        return value


class Configured(Generic[T]):
    """Parses attributes into options, and again once one is assigned or edited in place.

    An edit such as `sampler.fanouts[0] = 5` calls no code of ours, so each use compares the
    attributes with a copy of those that were parsed.
    """

    _WATCHED: "ClassVar[attrgetter[object]]"  # the attributes that `_parse` reads
    _parsed: tuple[object, T] | None = None

    def _parse(self) -> T:
        raise NotImplementedError

    def _options(self) -> T:
        parsed, watched = self._parsed, self._WATCHED(self)
        try:
            if parsed and parsed[0] == watched:
                return parsed[1]
        except (ValueError, TypeError, RuntimeError):  # arrays do not compare as a whole
            pass
        # Copied first, so that another thread's edit during the parsing is seen next time.
        self._parsed = parsed = _copied(watched), self._parse()
        return parsed[1]


def options_of(configured: Configured[T]) -> T:
    """Return what the attributes ask for at this moment."""
    return configured._options()  # noqa: SLF001


def _copied(value: object) -> object:
    if isinstance(value, Mapping):
        return {name: _copied(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_copied(part) for part in value]
    if isinstance(value, tuple):
        return tuple(_copied(part) for part in value)
    try:
        return copy.deepcopy(value)
    except TypeError:  # such as a view of a dict
        return object()  # equal to nothing, so it is parsed each time
