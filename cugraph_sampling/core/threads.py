"""The CPU threads that help with one large batch or one build."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any

from .arguments import whole_number

_chosen: int | None = None


class ThreadContext(threading.local):
    """What a batch binds to its thread, so that a user's own sampler follows it too."""

    streams: Any = None  # the random streams of the batch
    alone: bool = False  # the thread is one of several workers, and takes no helpers
    channel: Any = None  # to the other ranks of a partitioned graph
    answering: bool = False  # the thread is answering another rank


current = ThreadContext()


def set_num_threads(count: int) -> None:
    """Set how many CPU threads one call may use. Samples do not depend on it.

    The default is `NUMBA_NUM_THREADS`, or else the number of usable cores.
    """
    global _chosen
    _chosen = whole_number(count, "The number of threads", least=1)


def get_num_threads() -> int:
    """How many CPU threads one call from this thread may use."""
    if current.alone:
        return 1
    return _chosen or _default()


@cache
def _default() -> int:
    import numba

    return int(numba.config.NUMBA_NUM_THREADS)


@contextlib.contextmanager
def without_helpers() -> Iterator[None]:
    """For a thread that is itself one of several workers."""
    outer, current.alone = current.alone, True
    try:
        yield
    finally:
        current.alone = outer


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(os.cpu_count() or 1, 4), "cugraph-sampling-helper")


os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


def submit(function: Callable[..., Any], *args: Any) -> Future[Any]:
    return _pool().submit(function, *args)


def in_parallel(function: Callable[[int], Any], parts: int) -> None:
    """Call `function(part)` for each part, the first one on this thread."""
    others = [submit(function, part) for part in range(1, parts)]
    try:
        function(0)
    finally:
        wait(others)  # they may be using this thread's scratch memory
    for other in others:
        other.result()


def in_shares(function: Callable[[slice], Any], count: int, most_threads: int) -> None:
    """Call `function` on slices that cover `range(count)`. A free thread takes the next."""
    threads = min(get_num_threads(), most_threads)
    if threads <= 1:
        function(slice(0, count))
        return
    parts = 8 * threads
    shares = iter([slice(p * count // parts, (p + 1) * count // parts) for p in range(parts)])
    in_parallel(lambda _: [function(share) for share in shares], threads)
