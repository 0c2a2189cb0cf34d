"""CUDA's streams as an order among operations.

Work runs at once, but the model assumes the slowest possible GPU: an operation is over only when
somebody has waited for it. Two operations with no wait between them could run in either order.
"""

import itertools
import sys
import threading


class StreamHazard(AssertionError):
    """On a real GPU, the result would depend on which stream is faster."""


lock = threading.RLock()
_LEGACY = 1  # another name of the default stream
_handles, _finished, by_handle = itertools.chain([0], itertools.count(100)), {}, {}


class Event:
    def __init__(self, stream):
        self.covers = stream.waited_for | {stream.ptr: stream.queued}

    def query(self):
        return all(number <= _finished.get(handle, 0) for handle, number in self.covers.items())

    def synchronize(self):
        with lock:
            _advance(_finished, self.covers)


class Stream:
    def __init__(self):
        self.ptr, self.queued, self.waited_for = next(_handles), 0, {}
        by_handle[self.ptr] = self

    def record(self):
        with lock:
            return Event(self)

    def wait_event(self, event):
        with lock:
            _advance(self.waited_for, event.covers)

    def synchronize(self):
        self.record().synchronize()

    def follows(self, handle, number):
        """Whether operation `number` of another stream ends before this one's next begins."""
        known = max(self.waited_for.get(handle, 0), _finished.get(handle, 0))
        return handle == self.ptr or number <= known


class Current(threading.local):
    """torch's current stream, which is each thread's own, and is not CuPy's."""

    def __init__(self):
        self.stack = [default]

    def __call__(self):
        return self.stack[-1]


def of_cupy():
    return by_handle[sys.modules["cupy"].cuda.get_current_stream().ptr]


def synchronize_device():
    with lock:
        _advance(_finished, {stream.ptr: stream.queued for stream in list(by_handle.values())})


def _advance(known, covered):
    for handle, number in covered.items():
        known[handle] = max(known.get(handle, 0), number)


default = by_handle[_LEGACY] = Stream()
of_torch = Current()
