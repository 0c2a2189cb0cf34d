"""What lets threads share a graph: records that never change, caches, and a lock for readers."""

import contextlib
import os
import threading
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import update_wrapper
from typing import Any, Concatenate, ParamSpec, TypeVar, dataclass_transform
from weakref import WeakSet, WeakValueDictionary

T = TypeVar("T")
Owner = TypeVar("Owner")
P = ParamSpec("P")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """Freeze a class for the type checker alone, as a frozen dataclass is slow to make."""
    return dataclass(cls, eq=False)


class Cache:
    """Values that are built on first use, once however many threads ask. It pickles as empty."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._offers: dict[Hashable, Callable[[], Any]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values or key in self._offers

    def values(self) -> list[Any]:
        """Return the values that have been built."""
        return list(self._values.values())

    def offer(self, key: Hashable, fetch: Callable[[], Any]) -> None:
        """Let the first use of `key` fetch its value, and build none."""
        self._offers[key] = fetch

    def get(self, key: Hashable, build: Callable[[], T]) -> T:
        if key not in self._values:
            with _lock_of(self, key):
                if key not in self._values:
                    self._values[key] = self._offers.get(key, build)()
                    self._offers.pop(key, None)
        value: T = self._values[key]
        return value

    def latest(self, key: Hashable, stamp: object, build: Callable[[T | None], T]) -> T:
        """Return the value for `stamp`. `build` gets the one for an earlier stamp, if any."""
        kept = self._values.get(key)
        if kept is None or kept[0] != stamp:
            with _lock_of(self, key):
                if key in self._offers:
                    self.get(key, tuple)
                kept = self._values.get(key)
                if kept is None or kept[0] != stamp:
                    self._values.pop(key, None)  # if `build` fails, it may have changed the value
                    self._values[key] = kept = stamp, build(kept and kept[1])
        value: T = kept[1]
        return value

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Cache, ()


def cached_in(
    cache_of: Callable[[Any], Cache],
) -> Callable[[Callable[Concatenate[Owner, P], T]], Callable[Concatenate[Owner, P], T]]:
    """Make a function keep its results in its first argument's cache, by its other arguments.

    The function itself is the key, so no other code can read or overwrite what it keeps.
    """

    def decorate(build: Callable[Concatenate[Owner, P], T]) -> Callable[Concatenate[Owner, P], T]:
        def get(owner: Owner, /, *args: P.args, **options: P.kwargs) -> T:
            key = build, args, *options.items()
            return cache_of(owner).get(key, lambda: build(owner, *args, **options))

        return update_wrapper(get, build)

    return decorate


class SharedLock:
    """Admits many readers or one writer. A writer that waits keeps new readers out."""

    def __init__(self) -> None:
        self.reset()
        _shared_locks.add(self)

    def reset(self) -> None:
        self._door, self._idle, self._readers = threading.Lock(), threading.Condition(), 0

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        with self._door, self._idle:
            self._readers += 1
        try:
            yield
        finally:
            with self._idle:
                self._readers -= 1
                self._idle.notify_all()

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        with self._door:
            with self._idle:
                self._idle.wait_for(lambda: not self._readers)
            yield


def _lock_of(cache: Cache, key: Hashable) -> Any:
    with _guard:
        return _building.setdefault((id(cache), key), threading.RLock())


def _forget_locks() -> None:
    """After a fork, the threads that held a lock are gone."""
    global _guard
    _guard = threading.Lock()
    _building.clear()
    for lock in _shared_locks:
        lock.reset()


_guard, _building = threading.Lock(), WeakValueDictionary[Hashable, Any]()
_shared_locks = WeakSet[SharedLock]()
os.register_at_fork(after_in_child=_forget_locks)
