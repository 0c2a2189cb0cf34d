"""Device memory: caching pools, canaries round each array, and who last touched it.

As in CuPy and torch, a freed block goes back to the stream that allocated it, with no event.
"""

import ctypes
from collections import defaultdict

from . import streams
from .accounts import log

CAPACITY = 16 << 30
CANARY = b"\xa7" * 64


class OutOfBounds(AssertionError):
    pass


class Pool:
    def __init__(self):
        self.used = self.reserved = 0
        self.still_read = defaultdict(list)  # by stream: other streams' uses of its freed blocks

    def free_bytes(self):
        return self.reserved - self.used

    def used_bytes(self):
        return self.used

    def total_bytes(self):
        return self.reserved

    def free_all_blocks(self):
        if self.reserved > self.used:
            streams.synchronize_device()  # as cudaFree does
        self.reserved = self.used

    def take(self, size, stream):
        with streams.lock:
            uses = self.still_read.pop(stream.ptr, ())
            if not all(stream.follows(*use) for use in uses):
                raise streams.StreamHazard("memory was reused while another stream still used it")
            self.used += size
            self.reserved = max(self.reserved, self.used)
            log.device_bytes += size
            log.peak_bytes = max(log.peak_bytes, of_cupy.used + of_torch.used)


of_cupy, of_torch = Pool(), Pool()


class Allocation:
    """One block, shared by all its views. Mapped host memory has no pool."""

    def __init__(self, size=0, pool=None, stream=None):
        self.pool, self.last_write, self.last_uses, self.canaries = None, None, {}, ()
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

    def guard(self, first, stop):
        """Put canaries just outside these addresses."""
        self.canaries = first - len(CANARY), stop
        for address in self.canaries:
            ctypes.memmove(address, CANARY, len(CANARY))

    def check_canaries(self, culprit):
        if any(ctypes.string_at(address, len(CANARY)) != CANARY for address in self.canaries):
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
