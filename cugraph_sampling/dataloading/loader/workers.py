"""Run jobs on threads, a bounded number ahead of the caller, and deliver them in order."""

import contextlib
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any

from ...core.threads import without_helpers
from .side_streams import SideStreams


def run_ahead(
    jobs: Iterator[Callable[[], Any]], workers: int, depth: int, side: SideStreams | None
) -> Generator[Any]:
    """Closing this waits for the jobs that are running, and leaves no thread behind."""

    def run(job: Callable[[], Any]) -> Any:
        with without_helpers() if workers > 1 else contextlib.nullcontext():
            return side.run(job) if side else job()

    pool, queue = ThreadPoolExecutor(workers, "cugraph-sampling-worker"), deque[Future[Any]]()
    try:
        queue.extend(pool.submit(run, job) for job in islice(jobs, depth))
        while queue:
            result = queue.popleft().result()
            queue.extend(pool.submit(run, job) for job in islice(jobs, 1))
            yield side.hand_over(result) if side else result
    finally:
        pool.shutdown(cancel_futures=True)
