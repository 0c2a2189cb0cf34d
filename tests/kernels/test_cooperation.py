"""Barriers, shared memory and warp operations on the emulated GPU, and our helpers for warps."""

import contextlib
from typing import NamedTuple

import numpy as np
import pytest

from cugraph_sampling_kernels.cuda import warps
from cugraph_sampling_kernels.cuda.frames import Frame
from cugraph_sampling_kernels.cuda.runtime import Kernel, cuda
from cugraph_sampling_kernels.cuda.warps import ALL_LANES, WARP
from tests.support.emulated_gpu import fibers, launcher, memory

BLOCK, THREADS = 256, 1024
VALUES = np.random.default_rng(0).integers(-(2**50), 2**50, THREADS)


@pytest.fixture(params=[contextlib.nullcontext, launcher.lockstep], ids=["parallel", "lockstep"])
def run(request, emulated):
    import cupy

    def run(kernel, values, results=1):
        out = cupy.zeros(results * THREADS, np.int64)
        with request.param():
            kernel.launch(0, THREADS, cupy.asarray(values), out)
        return out.get().reshape(results, THREADS)

    return run


@Kernel
def use_warps(count, values, out):
    i = cuda.grid(1)
    value = values[i]
    positive = warps.ballot(value > 0)
    out[i] = warps.warp_sum(value)
    out[count + i] = warps.warp_max(value)
    out[2 * count + i] = warps.inclusive_scan(value)
    out[3 * count + i] = warps.from_lane(value, 31 - warps.lane_id())
    out[4 * count + i] = warps.count_lanes(positive)
    out[5 * count + i] = warps.first_lane(positive)
    out[6 * count + i] = cuda.shfl_down_sync(ALL_LANES, value, 3)
    cuda.syncwarp()
    out[7 * count + i] = cuda.any_sync(ALL_LANES, i % 64 == 5)
    out[8 * count + i] = cuda.all_sync(ALL_LANES, i % 64 != 5)
    if i % WARP < 4:
        out[9 * count + i] = cuda.ballot_sync(0b1111, i % 2)


def test_warp_operations_give_what_numpy_does(run):
    rows, lanes = VALUES.reshape(-1, WARP), np.arange(WARP)
    positive, is_even = rows > 0, np.arange(len(rows))[:, None] % 2 == 0
    expected = [
        rows.sum(1, keepdims=True),
        rows.max(1, keepdims=True),
        rows.cumsum(1),
        rows[:, ::-1],
        positive.sum(1, keepdims=True),
        positive.argmax(1, keepdims=True),
        rows[:, np.where(lanes + 3 < WARP, lanes + 3, lanes)],
        is_even,
        ~is_even,
        np.where(lanes < 4, 0b1010, 0),
    ]
    for found, wanted in zip(run(use_warps, VALUES, len(expected)), expected, strict=True):
        np.testing.assert_array_equal(found, np.broadcast_to(wanted, rows.shape).ravel())


@Kernel
def reverse_blocks(count, values, out):
    cells, i, thread = cuda.shared.array(BLOCK, np.int64), cuda.grid(1), cuda.threadIdx.x
    cells[thread] = values[i]
    if values[count]:
        cuda.syncthreads()
    out[i] = cells[BLOCK - 1 - thread + values[count + 1]]
    out[count + i] = cuda.syncthreads_count(np.int32(values[i] > 0))
    out[2 * count + i] = cuda.syncthreads_or(np.int32(i == 5))
    out[3 * count + i] = cuda.syncthreads_and(np.int32(i != 5))


def test_each_block_has_its_own_shared_memory_and_barrier(run):
    blocks = VALUES.reshape(-1, BLOCK)
    reversed_, positive, any_, all_ = run(reverse_blocks, np.append(VALUES, [1, 0]), 4)
    np.testing.assert_array_equal(reversed_, blocks[:, ::-1].ravel())
    np.testing.assert_array_equal(positive, (blocks > 0).sum(1).repeat(BLOCK))
    np.testing.assert_array_equal(any_, np.arange(THREADS) < BLOCK)
    np.testing.assert_array_equal(all_, np.arange(THREADS) >= BLOCK)


def test_a_missing_barrier_shows_garbage(run):
    assert 0x5555555555555555 in run(reverse_blocks, np.append(VALUES, [0, 0]), 4)[0]


def test_an_index_past_shared_memory_is_caught(run):
    with pytest.raises(memory.OutOfBounds):
        run(reverse_blocks, np.append(VALUES, [1, 1]), 4)


FAULTS = ["skips a shuffle", "skips a barrier", "other barrier", "other vote", "not in its mask"]


@Kernel
def diverge(count, fault, out):
    i = cuda.grid(1)
    strays = fault[0] if i == 300 else -1
    if strays != 0:
        out[i] = warps.from_lane(i, 0)
    if strays == 2:
        cuda.syncthreads()
        out[i] += 1
    elif strays != 1:
        cuda.syncthreads()
    if strays == 3:
        out[i] += cuda.ballot_sync(ALL_LANES, True)
    else:
        out[i] += cuda.ballot_sync(ALL_LANES, False)
    if strays == 4:
        cuda.syncwarp(1)


@pytest.mark.parametrize("fault", FAULTS)
def test_one_thread_that_strays_fails_the_launch(run, fault):
    with pytest.raises(fibers.Diverged):
        run(diverge, [FAULTS.index(fault)])
    np.testing.assert_array_equal(run(diverge, [-1])[0], np.arange(THREADS) // WARP * WARP)


class Chain(NamedTuple):
    words: object  # the next ticket, then a word per ticket


@Kernel
def count_in_a_chain(count, frame, out):
    """Each warp takes a ticket, and spins until the warp with the ticket before has published."""
    words, ticket = frame[0].words, 0
    if warps.lane_id() == 0:
        ticket = cuda.atomic.add(words, 0, 1)
    ticket, before = warps.from_lane(ticket, 0), 0
    while ticket and not warps.ballot(before > 0):
        before = cuda.atomic.add(words, ticket, 0)
    before = warps.warp_max(before)
    cuda.threadfence()
    if warps.lane_id() == 0:
        cuda.atomic.exch(words, ticket + 1, before + 1)
    out[ticket * WARP + warps.lane_id()] = before


@pytest.mark.parametrize("order", [contextlib.nullcontext, launcher.lockstep])
def test_a_warp_that_spins_lets_the_others_on(emulated, order):
    import cupy

    words, out = cupy.zeros(1 + THREADS // WARP, np.int64), cupy.zeros(THREADS, np.int64)
    with order():
        count_in_a_chain.launch(0, THREADS, Frame(Chain(words), cupy.asarray), out)
    np.testing.assert_array_equal(out.get(), np.arange(THREADS) // WARP)
