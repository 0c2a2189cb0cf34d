"""Stands in for `dgl.multiprocessing`: all of `torch.multiprocessing`, with DGL's `Process`."""

import threading
from concurrent.futures import Future

from .core.absent import stands_in_for_dgl
from .core.errors import import_extra

import_extra("torch", "torch")

import torch.multiprocessing  # noqa: E402
from torch.multiprocessing import *  # noqa: E402, F403
from torch.multiprocessing.spawn import spawn, start_processes  # noqa: E402

__all__ = ["spawn", "start_processes"]
__all__ += torch.multiprocessing.__all__
stands_in_for_dgl(__name__)


class Process(torch.multiprocessing.Process):
    """Runs its target on a new thread, since OpenMP can hang on the thread that was forked."""

    def run(self) -> None:
        """Call the target, and raise what it raises."""
        run_target, outcome = super().run, Future[None]()

        def call() -> None:
            try:
                run_target()
            except BaseException as error:
                outcome.set_exception(error)
            else:
                outcome.set_result(None)

        thread = threading.Thread(target=call, daemon=True)  # so that Ctrl-C ends the process
        thread.start()
        thread.join()
        outcome.result()
