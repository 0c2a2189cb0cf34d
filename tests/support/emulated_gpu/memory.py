"""Device memory: what lies at an address, who last touched it, and when it may be used again.

In CuPy's pools and in torch's, a freed block goes back to the stream that allocated it, with no
event. The model takes it that the stream's next allocation gets that very block.
"""

import bisect
import contextlib
import ctypes
import threading
import weakref
from collections import defaultdict
from types import SimpleNamespace

import numpy as np

from . import streams
from .accounts import log
from .threads import in_every_thread

CAPACITY = 16 << 30
MARGIN = 64  # the bytes on each side of an array that are watched while a kernel runs
_ALIGNMENT, _GARBAGE, _MOST_GARBAGE = 512, 0x55, 1 << 26

running = threading.RLock()  # held while anything writes to device memory


class OutOfBounds(AssertionError):
    pass


class Pool:
    """The accounts of all of one library's pools."""

    def __init__(self):
        self.used = self.reserved = 0
        self.still_read = defaultdict(list)  # by stream: other streams' uses of its freed blocks

    def free_bytes(self):
        return self.reserved - self.used

    def take(self, size, stream):
        with streams.lock:
            uses = self.still_read.pop(stream.ptr, ())
            if not all(stream.follows(*use) for use in uses):
                raise streams.StreamHazard("memory was reused while another stream still used it")
            self.used += size
            log.peak_bytes = max(log.peak_bytes, of_cupy.used + of_torch.used)


class TorchPool(Pool):
    """CuPy's pools are the real ones, and this one stands in for torch's."""

    def take(self, size, stream):
        super().take(size, stream)
        self.reserved = max(self.reserved, self.used)
        log.device_bytes += size

    def free_all_blocks(self):
        if self.reserved > self.used:
            streams.synchronize_device()  # as cudaFree does
        self.reserved = self.used


of_cupy, of_torch = Pool(), TorchPool()


class Allocation:
    """One block, shared by all its views. Mapped host memory has no pool."""

    def __init__(self, size=0, pool=None, stream=None):
        self.pool, self.last_write, self.last_uses = None, None, {}
        self.recorded = set()  # the streams that torch was told about
        if pool:
            pool.take(size, stream)
            self.size, self.pool, self.home = size, pool, stream.ptr

    def __del__(self):
        if self.pool:
            self.pool.used -= self.size
            for use in self.last_uses.items():
                if use[0] != self.home and use[0] not in self.recorded:
                    self.pool.still_read[self.home].append(use)


class AddressMap:
    """Finds the `Allocation` at an address. It keeps none alive."""

    def __init__(self):
        self._starts, self._ranges = [], {}

    def add(self, address, size, allocation):
        """Whatever lay in this range before has been freed."""
        with streams.lock:
            for start in self._starts_within(address, size):
                self.remove(start)
            self._ranges[address] = address + size, weakref.ref(allocation)
            bisect.insort(self._starts, address)

    def remove(self, address):
        with streams.lock:
            del self._starts[bisect.bisect_left(self._starts, address)]
            del self._ranges[address]

    def at(self, address):
        with streams.lock:
            starts = self._starts_within(address, 1)
            return self._ranges[starts[0]][1]() if starts else None

    def overlaps(self, address, size):
        with streams.lock:
            return bool(self._starts_within(address, size))

    def _starts_within(self, address, size):
        first = max(bisect.bisect_right(self._starts, address) - 1, 0)
        starts = self._starts[first : bisect.bisect_left(self._starts, address + size)]
        return [start for start in starts if self._ranges[start][0] > address]


on_device, pinned = AddressMap(), AddressMap()


def allocation_at(address):
    allocation = on_device.at(address) or pinned.at(address)
    assert allocation, "a GPU cannot read this: it is freed, or host memory that is not pinned"
    return allocation


class Block:
    """Memory as the driver gives it: aligned, and with nothing of the host's next to it."""

    def __init__(self, size):
        self._bytes = np.empty(size + 3 * _ALIGNMENT, np.uint8)
        self.address = (self._bytes.ctypes.data // _ALIGNMENT + 2) * _ALIGNMENT
        self.size = size


def hand_out(address, size):
    """Account for memory that CuPy has got, and fill it with garbage."""
    allocation = Allocation(size, of_cupy, streams.of_cupy())
    on_device.add(address, size, allocation)
    with running:
        ctypes.memset(address, _GARBAGE, min(size, _MOST_GARBAGE))
    return allocation


def watching_pools():
    """A context in which each piece that a CuPy pool hands out gets an `Allocation`."""
    from cupy.cuda import MemoryHook

    class WatchPieces(MemoryHook):
        name = "watch pieces"

        def malloc_postprocess(self, size, mem_ptr, pmem_id, **_):
            if mem_ptr:
                piece = ctypes.cast(pmem_id, ctypes.py_object).value
                piece.allocation = hand_out(mem_ptr, size)  # so the two are freed together

    return in_every_thread(WatchPieces)


def view_at(address, shape, dtype, strides=None, owner=None):
    """A NumPy array over device memory. The model does not see what is done with it."""
    if 0 in shape:
        return np.empty(shape, dtype)
    layout = {"shape": tuple(shape), "strides": strides, "typestr": np.dtype(dtype).str}
    interface = {"version": 3, "data": (address, False), **layout}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))


def view_of(array):
    return view_at(array.data.ptr, array.shape, array.dtype, array.strides, owner=array)


@contextlib.contextmanager
def operation(stream, name, reads=(), writes=()):
    """Queue an operation on the memory at these addresses. Its work is done inside the context."""
    queue(stream, name, list(map(allocation_at, reads)), list(map(allocation_at, writes)))
    with running:
        yield


@contextlib.contextmanager
def guarding(arrays, culprit):
    """Fail if a byte just outside one of these contiguous arrays changes, and is in no other."""
    spans = [(array.data.ptr, array.data.ptr + array.nbytes) for array in arrays]
    guarded = [span for span in spans if getattr(on_device.at(span[0]), "pool", None) is of_cupy]
    margins = [address for start, stop in guarded for address in (start - MARGIN, stop)]
    with running:
        before = [ctypes.string_at(margin, MARGIN) for margin in margins]
        yield
        after = [ctypes.string_at(margin, MARGIN) for margin in margins]
    for margin, old, new in zip(margins, before, after, strict=True):
        if old != new:
            changed = [margin + offset for offset in range(MARGIN) if old[offset] != new[offset]]
            if not all(any(start <= at < stop for start, stop in spans) for at in changed):
                raise OutOfBounds(f"{culprit} wrote outside an array")


def queue(stream, name, reads=(), writes=()):
    """Add an operation to a stream, and fail if another stream's could still be running."""
    with streams.lock:
        stream.queued += 1
        earlier = [block.last_write for block in reads if block.last_write]
        earlier += [use for block in writes for use in block.last_uses.items()]
        if not all(stream.follows(*use) for use in earlier):
            raise streams.StreamHazard(f"{name} did not wait for another stream's use of an array")
        for block in (*reads, *writes):
            block.last_uses[stream.ptr] = stream.queued
        for block in writes:
            block.last_write = stream.ptr, stream.queued


def free_and_total():
    return CAPACITY - of_cupy.reserved - of_torch.reserved, CAPACITY
