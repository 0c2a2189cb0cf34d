"""Run jobs on threads, a bounded number ahead of the caller, and deliver them in order."""

import contextlib
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any

from ..engine.devices import Device
from ..engine.threads import without_helpers
from ..graphs.tensors import torch

# CuPy and torch keep freed memory per stream, so new streams for each epoch would strand it.
_idle_streams: defaultdict[Device, list[Any]] = defaultdict(list)


def run_ahead(
    jobs: Iterator[Callable[[], Any]], workers: int, depth: int, gpu: Device | None
) -> Generator[Any]:
    """Closing this waits for the jobs that are running, and leaves no thread behind."""
    side = SideStreams(gpu) if gpu else None

    def run(job: Callable[[], Any]) -> Any:
        with contextlib.ExitStack() as context:
            if workers > 1:
                context.enter_context(without_helpers())
            if side:
                context.enter_context(side.own_stream())
            return job()

    pool, queue = ThreadPoolExecutor(workers, "cugraph-sampling-worker"), deque[Future[Any]]()
    try:
        queue.extend(pool.submit(run, job) for job in islice(jobs, depth))
        while queue:
            result = queue.popleft().result()
            queue.extend(pool.submit(run, job) for job in islice(jobs, 1))
            try:
                yield result
            finally:
                if side:
                    side.hold(result)
    finally:
        pool.shutdown(cancel_futures=True)
        if side:
            side.release_all()


class SideStreams:
    """A CUDA stream per worker, shared by torch and CuPy, so that sampling overlaps training."""

    def __init__(self, gpu: Device) -> None:
        self._gpu, self._cuda, self._thread = gpu, torch().cuda, threading.local()
        self._held: deque[tuple[Any, Any]] = deque()
        self._taken: list[Any] = []
        self._cuda.current_stream(gpu.name).synchronize()  # features may still be on their way
        gpu.synchronize()

    @contextlib.contextmanager
    def own_stream(self) -> Iterator[None]:
        """On leaving, the work is finished, so any stream may read it."""
        with self._gpu.activate():
            if not hasattr(self._thread, "stream"):
                self._thread.stream = self._take_stream()
            stream = self._thread.stream
            with self._cuda.stream(self._cuda.ExternalStream(stream.ptr, self._gpu.name)), stream:
                yield
            stream.synchronize()

    def hold(self, batch: Any) -> None:
        """Keep a batch until the caller's kernels end, or a worker would reuse its memory."""
        self._held.append((self._cuda.current_stream(self._gpu.name).record_event(), batch))
        while self._held and self._held[0][0].query():
            self._held.popleft()

    def release_all(self) -> None:
        while self._held:
            self._held.popleft()[0].synchronize()
        _idle_streams[self._gpu].extend(self._taken)

    def _take_stream(self) -> Any:
        try:
            stream = _idle_streams[self._gpu].pop()
        except IndexError:
            stream = self._gpu.xp.cuda.Stream(non_blocking=True)
        self._taken.append(stream)
        return stream
