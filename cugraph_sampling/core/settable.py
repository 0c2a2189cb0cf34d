"""The base of public classes whose attributes users assign."""

from typing import Any, ClassVar

from .arguments import whole_number
from .errors import InvalidValueError
from .keys import KeySequence, keys_of


class Settable:
    """An assignment to a constructor's argument, such as `random_state`, counts or is refused.

    A user's subclass may give those names a meaning of its own, so it is left alone.
    """

    _FIXED: ClassVar[tuple[str, ...]] = ()  # only the constructor reads these
    _COUNTS: ClassVar[dict[str, int]] = {}  # whole numbers, with the least value of each
    _keys: KeySequence | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name[:1] != "_" and is_built_in(self):
            value = self._accept(name, value)
        super().__setattr__(name, value)

    def _accept(self, name: str, value: Any) -> Any:
        if name in self._FIXED:
            kind = type(self).__name__
            raise InvalidValueError(
                f"{name} cannot be set to {value!r:.60} once a {kind} is made. Make a new {kind}."
            )
        if name == "random_state":
            self._keys = keys_of(value)
        return whole_number(value, name, self._COUNTS[name]) if name in self._COUNTS else value


def is_built_in(instance: object) -> bool:
    """Return whether the class of `instance` is this package's, and not a user's subclass."""
    return type(instance).__module__.startswith("cugraph_sampling.")
