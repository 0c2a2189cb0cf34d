"""Run a compiled kernel's grid on CPU threads, in a shuffled order."""

import contextlib
import ctypes
import os
import threading
import zlib
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress

import cupy
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from cugraph_sampling_kernels.cuda import runtime
from cugraph_sampling_kernels.cuda.frames import Frame, signature

from . import compiler, fibers, memory, null_driver, streams

_HOST_THREADS = 2
_COMPARED_BYTES = 1 << 20
_MOST_IN_LOCKSTEP = 1024
_order, _in_lockstep = np.random.default_rng(0), []


class HostKernel:
    """Stands in for numba-cuda's dispatcher: `kernel[blocks, threads, stream](count, ...)`."""

    def __init__(self, ir, argument_count):
        self._code = compiler.load(ir, argument_count)

    def __getitem__(self, grid):
        run = self._lockstep if _in_lockstep else self._in_parallel

        def launch(*arguments):
            if any(status > 0 for status in run(*grid[:2], arguments)):
                raise memory.OutOfBounds("a kernel raised, as an index out of bounds makes it do")

        return launch

    def _call(self, blocks, threads, grid, pause, arguments):
        lists = blocks.ctypes.data, len(blocks), threads.ctypes.data, len(threads)
        return self._code.run(*lists, *grid, pause, *arguments)

    def _as_fibers(self, blocks, threads, block_count, arguments):
        words = np.array(arguments, np.int64)
        body, in_lockstep = self._code.thread, bool(_in_lockstep)
        return fibers.run(body, words.ctypes.data, blocks, threads, block_count, in_lockstep)

    def _in_parallel(self, block_count, size, arguments):
        blocks, threads = (_order.permutation(n).astype(np.int32) for n in (block_count, size))

        def run(share):
            if self._code.thread:
                return self._as_fibers(share, threads, block_count, arguments)
            return self._call(share, threads, (size, block_count), self._code.no_pause, arguments)

        if block_count < _HOST_THREADS:
            return [run(blocks)]
        with ThreadPoolExecutor(_HOST_THREADS) as pool:
            return list(pool.map(run, np.array_split(blocks, _HOST_THREADS)))

    def _lockstep(self, block_count, size, arguments):
        """Each thread that has an item runs up to its next write, and then waits its turn."""
        if self._code.thread:
            order = np.random.default_rng(arguments[0])
            blocks, threads = (order.permutation(n).astype(np.int32) for n in (block_count, size))
            return [self._as_fibers(blocks, threads, block_count, arguments)]
        count = min(arguments[0], block_count * size)
        assert count <= _MOST_IN_LOCKSTEP, "each of these needs a thread of the host"
        turns, statuses = _Turns(), []
        pause = ctypes.CFUNCTYPE(None)(turns.wait_for_the_others)
        address = ctypes.cast(pause, ctypes.c_void_p).value

        def run(number):
            block, thread = np.array(divmod(number, size), np.int32)[:, None]
            statuses.append(self._call(block, thread, (size, block_count), address, arguments))

        turns.run_all(run, np.random.default_rng(count).permutation(count))
        return statuses


class _Turns:
    """Only one thread runs at a time, so the interleaving is the same in every run."""

    def __init__(self):
        self._gates, self._finished = deque(), threading.Event()

    def run_all(self, function, items):
        def in_turn(gate, item):
            gate.acquire()
            function(item)
            self._hand_over()

        for item in items:
            self._gates.append(gate := threading.Semaphore(0))
            threading.Thread(target=in_turn, args=(gate, item), daemon=True).start()
        self._hand_over()
        self._finished.wait()

    def wait_for_the_others(self):
        self._gates.append(gate := threading.Semaphore(0))
        self._hand_over()
        gate.acquire()

    def _hand_over(self):
        self._gates.popleft().release() if self._gates else self._finished.set()


@contextlib.contextmanager
def lockstep():
    """Inside, all threads of a launch read before any writes, which is when races do most harm."""
    _in_lockstep.append(True)
    try:
        yield
    finally:
        _in_lockstep.pop()


def install(patch):
    """Run our kernels on the host, and check what they touch.

    With REAL_LAUNCHES=1, each also goes through numba-cuda's compiler and the product's launch to
    the driver that does nothing, and the host runs what that driver was given.
    """
    launch, compile_for_gpu = runtime.Kernel.launch, runtime.Kernel._compile
    is_real = os.environ.get("REAL_LAUNCHES") == "1"

    def compile_for_host(kernel, kinds):
        on_host = HostKernel(compiler.host_ir(kernel.body, signature(kinds)), 1 + len(kinds))
        if not is_real:
            return lambda blocks, stream, arguments: on_host[blocks, runtime.BLOCK](*arguments)
        with global_compiler_lock, compiler.checking_bounds():
            on_gpu = compile_for_gpu(kernel, kinds)
        return partial(_launch_through_the_driver, on_gpu, on_host)

    def checked_launch(kernel, handle, count, *arguments):
        if not count:
            return
        name, stream, arrays = (
            kernel.body.__name__,
            streams.by_handle[handle],
            _arrays_in(arguments),
        )
        blocks = [memory.allocation_at(array.data.ptr) for array in arrays]
        memory.queue(stream, name, reads=blocks)
        with memory.guarding(arrays, name):
            before = list(map(_fingerprint, arrays, blocks))
            launch(kernel, handle, count, *arguments)
            written = list(compress(blocks, map(_was_written, arrays, blocks, before)))
        memory.queue(stream, name, writes=written)

    patch.setattr(runtime.Kernel, "launch", checked_launch)
    patch.setattr(runtime.Kernel, "_compile", compile_for_host)


def _launch_through_the_driver(on_gpu, on_host, blocks, stream, arguments):
    received = null_driver.last_launch()
    received.argument_count = len(arguments)
    try:
        on_gpu(blocks, stream, arguments)
    finally:
        received.argument_count = 0
    assert received.stream == stream
    on_host[received.blocks, received.threads](*received.arguments[: len(arguments)])


def _arrays_in(value):
    """All that are not empty."""
    if isinstance(value, Frame):
        return _arrays_in((value.packed[1], value.value))
    if isinstance(value, tuple):
        return [array for part in value for array in _arrays_in(part)]
    assert not isinstance(value, np.ndarray), "a kernel was given a host array"
    return [value] if isinstance(value, cupy.ndarray) and value.size else []


def _fingerprint(array, block):
    if not block.pool or array.nbytes > _COMPARED_BYTES:
        return None
    return zlib.crc32(ctypes.string_at(array.data.ptr, array.nbytes))


def _was_written(array, block, old):
    """A large array is taken to be an output if nothing has written to it yet."""
    if old is None:
        return block.pool and not block.last_write
    return _fingerprint(array, block) != old
