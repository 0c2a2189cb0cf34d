"""What the driver is given, after numba-cuda has really compiled and loaded a kernel."""

from concurrent.futures import ThreadPoolExecutor

import cupy
import numpy as np
import pytest
from cuda.bindings import driver

from cugraph_sampling_kernels.cuda.frames import Frame
from cugraph_sampling_kernels.cuda.runtime import Kernel
from cugraph_sampling_kernels.records import Request
from tests.support.emulated_gpu import null_driver
from tests.support.processes import python

# As they are before the emulator takes their place.
REAL_KERNEL = {name: vars(Kernel)[name] for name in ("launch", "_compile")}


@Kernel
def first_fanout(count, frame, out):
    out[0] = frame[0].fanouts[0]


@pytest.fixture
def arguments(emulated):
    out = cupy.zeros(1, np.int64)
    with pytest.MonkeyPatch.context() as patch:
        for name, function in REAL_KERNEL.items():
            patch.setattr(Kernel, name, function)
        yield Frame(Request(out, 0, False, np.uint64(2**64 - 1)), cupy.asarray), out


def in_a_new_thread(function):
    """It has no context yet, and a record of launches of its own."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.mark.parametrize(("count", "blocks"), [(1, 1), (256, 1), (257, 2), (2**33, 2**20)])
@pytest.mark.parametrize("stream", [0, 2**40])
def test_the_driver_gets_whole_blocks_a_count_and_addresses(arguments, count, blocks, stream):
    frame, out = arguments

    def launch():
        seen = null_driver.last_launch()
        seen.argument_count = 3
        first_fanout.launch(stream, count, frame, out)
        return seen.blocks, seen.threads, seen.stream, seen.arguments[:3]

    expected = blocks, 256, stream, [count, frame.packed[1].data.ptr, out.data.ptr]
    assert in_a_new_thread(launch) == expected


def test_each_gpu_has_its_own_machine_code_which_threads_share(arguments):
    def kernel_on(gpu):
        driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(gpu)[1])
        first_fanout.launch(0, 1, *arguments)
        return null_driver.last_launch().kernel

    kernels = [in_a_new_thread(lambda gpu=gpu: kernel_on(gpu)) for gpu in (0, 1, 0, 1)]
    assert kernels[0] != kernels[1]
    assert kernels[:2] == kernels[2:]


def test_a_launch_that_the_driver_refuses_is_an_error(arguments):
    def launch():
        null_driver.last_launch().status = driver.CUresult.CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
        first_fanout.launch(0, 1, *arguments)

    with pytest.raises(RuntimeError, match="first_fanout: CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"):
        in_a_new_thread(launch)


def test_numbas_simulator_is_refused_with_the_remedy():
    done = python("-c", "import cugraph_sampling_kernels.cuda.runtime", NUMBA_ENABLE_CUDASIM="1")
    assert "Unset NUMBA_ENABLE_CUDASIM" in done.stderr
