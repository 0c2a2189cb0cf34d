"""CuPy's memory hooks and torch's function modes hold only in the thread that entered them."""

import contextlib
import threading
from unittest import mock


@contextlib.contextmanager
def in_every_thread(make_context):
    """Enter a `make_context()` in this thread, and in each that starts meanwhile."""
    run = threading.Thread.run

    def run_in_context(thread):
        with make_context():
            run(thread)

    with mock.patch.object(threading.Thread, "run", run_in_context), make_context():
        yield
