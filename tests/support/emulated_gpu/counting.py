"""Fill the log from CuPy's calls and our launches. The same code counts on a real GPU."""

import contextlib
import threading
from functools import wraps

import pytest
from cupy_backends.cuda.api import driver, runtime

from .accounts import log
from .threads import in_every_thread

_WAITS = "streamSynchronize", "eventSynchronize", "deviceSynchronize"
_COPIES, _FILLS = ("memcpy", "memcpyAsync"), ("memset", "memsetAsync")
WATCHED = {
    runtime: (*_WAITS, *_COPIES, *_FILLS, "malloc"),
    driver: ("moduleGetFunction", "launchKernel"),
}

_kernel_names, _is_counting = {}, threading.Event()


class _Request(threading.local):
    is_for_a_pool = False


_request = _Request()


def learn_kernel_names():
    """CuPy names a kernel only when it first loads it, so this lasts for the whole process."""
    get_function = driver.moduleGetFunction

    def get_named_function(module, name):
        handle = get_function(module, name)
        _kernel_names[handle] = name
        return handle

    driver.moduleGetFunction = get_named_function


def driver_is_serving_a_pool():
    return _request.is_for_a_pool


@contextlib.contextmanager
def counting():
    """Gives the log, cleared. Inside another such context, nothing is counted twice."""
    with contextlib.ExitStack() as stack:
        if not _is_counting.is_set():
            patch = stack.enter_context(pytest.MonkeyPatch.context())
            _count_calls(patch)
            _count_libraries(patch)
            stack.enter_context(in_every_thread(_pool_hook()))
            _is_counting.set()
            stack.callback(_is_counting.clear)
        log.clear()
        yield log


def _count_calls(patch):
    from cugraph_sampling_kernels.cuda.frames import by_address
    from cugraph_sampling_kernels.cuda.runtime import Kernel

    def watch(owner, names, note):
        for name in names:
            patch.setattr(owner, name, _noted(getattr(owner, name), note))

    def note_launch(kernel, stream, count, *arguments):
        if count:
            log.launches.append((kernel, tuple(by_address(argument)[0] for argument in arguments)))

    watch(Kernel, ["launch"], note_launch)
    watch(driver, ["launchKernel"], lambda handle, *_: log.operations.append(_kernel_names[handle]))
    watch(runtime, _FILLS, lambda *_: log.operations.append("memset"))
    watch(runtime, _COPIES, _note_copy)
    watch(runtime, _WAITS, _note_wait)
    watch(runtime, ["malloc"], _note_malloc)


def _noted(function, note):
    @wraps(function)
    def noted(*arguments):
        note(*arguments)
        return function(*arguments)

    return noted


def _note_copy(destination, source, size, kind, stream=0):
    if kind == runtime.memcpyHostToDevice:
        log.uploads += 1
    elif kind == runtime.memcpyDeviceToHost:
        log.values_read += -(-size // 8)
    else:
        log.copies += 1


def _note_wait(*_):
    log.read_backs += 1


def _note_malloc(size):
    log.mallocs += 1
    if not _request.is_for_a_pool:
        _note_allocation(size)


def _note_allocation(size):
    log.allocations += bool(size)
    log.device_bytes += size


def _pool_hook():
    from cupy.cuda import MemoryHook

    class CountRequests(MemoryHook):
        """Every `MemoryPool` calls this."""

        name = "count requests"

        def malloc_preprocess(self, size, **_):
            _note_allocation(size)
            _request.is_for_a_pool = True

        def malloc_postprocess(self, **_):
            _request.is_for_a_pool = False

    return CountRequests


def _count_libraries(patch):
    """Thrust and CUB launch their kernels past CuPy's `driver`. Each call is one operation."""
    from cupy.cuda import cub, thrust

    def counted_if_accepted(name, function):
        def call(*arguments, **options):
            allocations = log.allocations
            result = function(*arguments, **options)
            if result is not None:  # or CuPy goes on to its own kernels
                log.operations.append(name)
                # CUB's scratch memory is part of the operation. Only a reduction makes an array.
                log.allocations = allocations + (name == "cub_reduction")
            return result

        return call

    for name in ("sort", "argsort", "lexsort"):
        note = lambda *_, name=name: log.operations.append(name)  # noqa: E731
        patch.setattr(thrust, name, _noted(getattr(thrust, name), note))
    for name in ("cub_scan", "cub_reduction", "cub_histogram"):
        patch.setattr(cub, name, counted_if_accepted(name, getattr(cub, name)))
