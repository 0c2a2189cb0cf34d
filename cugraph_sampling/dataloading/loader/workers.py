"""Run jobs on threads, a bounded number ahead of the caller, and deliver them in order."""

import atexit
import contextlib
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from itertools import islice
from queue import SimpleQueue
from typing import Any

from ...core.threads import without_helpers
from .side_streams import SideStreams

_running: dict[threading.Thread, "Crew"] = {}


class _Demand:
    """Only the iterator holds this, so it goes when the iterator is closed or dropped."""


class Crew:
    """The threads of one epoch.

    The collector may close an iterator on any thread, under any lock. So closing runs no Python
    code: a weak reference wakes the threads, which end by themselves.
    """

    def __init__(self, workers: int, side: SideStreams | None) -> None:
        self._workers, self._side, self._stopped = workers, side, False
        self._inbox, self._threads = SimpleQueue[Any](), list[threading.Thread]()
        self._demand: Callable[[], _Demand | None] = _Demand

    def run_ahead(self, jobs: Iterator[Callable[[], Any]], depth: int) -> Generator[Any]:
        """Yield the jobs' results. An error, or the end, leaves no thread behind."""
        demand, queue = _Demand(), deque[Future[Any]]()
        self._demand = weakref.ref(demand, self._inbox.put)
        while ready := self._next(jobs, queue, depth):
            yield ready.pop()
        self.stop()

    def is_dismissed(self) -> bool:
        return self._stopped or self._demand() is None

    def stop(self) -> None:
        """Drop the jobs that have not begun, and wait for the others."""
        self._stopped = True
        self._inbox.put(None)
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join()

    def _next(self, jobs: Iterator[Any], queue: deque[Future[Any]], depth: int) -> list[Any]:
        try:
            queue.extend(map(self._submit, islice(jobs, depth - len(queue))))
            if not queue or self._stopped:
                return []
            result = queue.popleft().result()
            queue.extend(map(self._submit, islice(jobs, 1)))
            return [self._side.hand_over(result) if self._side else result]
        except BaseException:
            self.stop()
            raise

    def _submit(self, job: Callable[[], Any]) -> Future[Any]:
        self._inbox.put((job, future := Future[Any]()))
        if len(self._threads) < self._workers:
            thread = threading.Thread(None, self._work, "cugraph-sampling-worker", daemon=True)
            _running[thread] = self
            thread.start()
            self._threads.append(thread)
        return future

    def _work(self) -> None:
        with without_helpers() if self._workers > 1 else contextlib.nullcontext():
            while self._serve(self._inbox.get()):
                pass
        self._inbox.put(None)  # for the next thread
        _running.pop(threading.current_thread(), None)

    def _serve(self, order: Any) -> bool:
        if self.is_dismissed():
            return False
        job, future = order
        try:
            future.set_result(self._side.run(job) if self._side else job())
        except BaseException as error:
            future.set_exception(error)
        return True


@atexit.register
def _stop_all() -> None:
    """The interpreter would otherwise end the threads inside compiled code, which can abort."""
    for crew in _running.copy().values():
        crew.stop()


os.register_at_fork(after_in_child=_running.clear)
