"""Call a user's `worker_init_fn`, which was written for processes, on a loader's threads."""

import contextlib
import random
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from ...core.keys import seed_kept
from ...graphs.features.tensors import torch


def start_workers(pool: ThreadPoolExecutor, count: int, init: Callable[[int], object]) -> None:
    """Call `init` once on each of a new pool's `count` threads, with the thread's number."""
    all_started = threading.Barrier(count)

    def start(number: int) -> None:
        all_started.wait()  # or one thread could take several numbers
        init(number)

    with _generators_kept():
        try:
            wait(calls := [pool.submit(start, number) for number in range(count)])
        finally:
            all_started.abort()
    for call in calls:
        call.result()


@contextlib.contextmanager
def _generators_kept() -> Iterator[None]:
    """Undo any seeding that is done inside.

    Threads share the program's generators. If each epoch seeded them again, every epoch would
    have the same order and the same dropout.
    """
    cuda, pythons, numpys = torch().cuda, random.getstate(), np.random.get_state()
    gpus = range(cuda.device_count() if cuda.is_initialized() else 0)
    try:
        with seed_kept(), torch().random.fork_rng(gpus):
            yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)
