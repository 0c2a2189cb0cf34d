"""Overlaps the work on successive chunks in threads, and reports its progress to a callback."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from ..core.threads import get_num_threads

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
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def map_ahead(function: Callable[[T], U], items: Iterable[T]) -> Generator[U, None, None]:
    """Work as `map` does, on a few items at once. Arrow and NumPy release Python's lock.

    The caller must close it, or after an error the collector would wait for its threads.
    """
    threads = min(get_num_threads(), _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[U]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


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
