"""The log's counts, on which the tests of a batch's cost rest."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest


@pytest.fixture
def cupy(work):
    return sys.modules["cupy"]


def test_operations_copies_and_waits_are_told_apart(work, cupy):
    values = cupy.asarray(np.array([3, 1, 2]))
    total = cupy.zeros(3, np.int64)
    total += values
    values.sort()
    values.data.copy_from_device_async(total.data, total.nbytes)
    assert total.get().tolist() == [3, 1, 2]
    assert work.operations == ["memset", "cupy_add__int64_int64_int64", "sort"]
    assert (work.uploads, work.copies, work.read_backs, work.values_read) == (1, 1, 1, 3)
    cupy.cuda.runtime.deviceSynchronize()
    assert work.read_backs == 2


@pytest.mark.parametrize("in_a_thread", [False, True])
@pytest.mark.parametrize(("pooled", "mallocs"), [(True, 1), (False, 3)])
def test_each_request_counts_once_whoever_serves_it(work, cupy, pooled, mallocs, in_a_thread):
    def allocate():
        allocator = cupy.cuda.MemoryPool().malloc if pooled else cupy.cuda.memory._malloc
        with cupy.cuda.using_allocator(allocator):
            for length in (100, 0, 100, 100):
                cupy.empty(length, np.uint8)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(allocate).result() if in_a_thread else allocate()
    assert (work.allocations, work.mallocs, work.device_bytes) == (3, mallocs, 300)


@pytest.mark.parametrize("turn", [1, 2])
def test_a_test_starts_with_an_empty_log(work, cupy, turn):
    assert not work.allocations
    cupy.empty(turn)
