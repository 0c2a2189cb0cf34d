"""Overlaps the work on successive chunks in threads, and reports its progress."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import repeat
from typing import TypeVar

from ..core.threads import get_num_threads, run_ahead

T = TypeVar("T")
U = TypeVar("U")

_MOST_THREADS = 8  # each holds a chunk
ProgressCallback = Callable[[str, int, int | None], None]
_callback: ContextVar[ProgressCallback | None] = ContextVar("callback", default=None)


def read_ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """Yield `items`, and make the next one while the caller works on the last."""
    if get_num_threads() == 1:
        yield from items
        return
    with ThreadPoolExecutor(1) as pool:
        for item in run_ahead(pool, repeat(partial(next, items, None)), depth=1):
            if item is None:
                return
            yield item


def map_ahead(function: Callable[[T], U], items: Iterable[T]) -> Generator[U, None, None]:
    """Work as `map` does, on a few items at once. Arrow and NumPy release Python's lock.

    The caller must close it, or after an error the collector would wait for its threads.
    """
    threads = min(get_num_threads(), _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        yield from run_ahead(pool, (partial(function, item) for item in items), threads)


@contextmanager
def reporting_progress(callback: ProgressCallback) -> Iterator[None]:
    """Within this, `callback(stage, edges done, edges in all or None)` is called once a chunk."""
    token = _callback.set(callback)
    try:
        yield
    finally:
        _callback.reset(token)


def report(stage: str, done: int, total: int | None = None) -> None:
    if callback := _callback.get():
        callback(stage, done, total)
