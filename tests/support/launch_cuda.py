"""Launch through numba-cuda's own dispatcher, with no driver."""

import importlib
from types import SimpleNamespace

import numpy as np

from cugraph_sampling_kernels.cuda.frames import Frame
from cugraph_sampling_kernels.cuda.runtime import Kernel
from cugraph_sampling_kernels.records import Request

from .emulated_gpu.arrays import asarray

dispatcher, codegen = (
    importlib.import_module(f"numba.cuda.{n}") for n in ("dispatcher", "codegen")
)
device, launches = SimpleNamespace(compute_capability=(9, 0), id=0), []
function = SimpleNamespace(kernel=None, module=SimpleNamespace(initialized=True))
dispatcher.get_current_device = lambda: device
codegen.devices.get_context = lambda: SimpleNamespace(device=device)
codegen.CUDACodeLibrary.get_cufunc = lambda library: library.get_cubin() and function
dispatcher.driver._to_core_stream = lambda stream: stream
dispatcher.LaunchConfig = dict
dispatcher.launch = lambda stream, config, kernel, *args: launches.append((config["grid"], *args))


@Kernel
def first_fanout(count, frame, out):
    out[0] = frame[0].fanouts[0]


out = asarray(np.zeros(1, np.int64))
frame = Frame(Request(out, 0, False, np.uint64(2**64 - 1)), asarray)
first_fanout.launch(0, 1000, frame, out)
((grid, count, *addresses),) = launches
assert (grid, count.value) == ((4, 1, 1), 1000)
assert addresses == [frame.packed[1].data.ptr, out.data.ptr]
