"""Compile the CUDA C++ that CuPy generates with g++, and run it on the host."""

import ctypes
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from . import fibers, memory, native

_HEADER = Path(__file__).with_suffix(".h")
_INCLUDE = Path(find_spec("cupy").origin).parent / "_core" / "include"
_COMPILER = "g++", "-std=c++17", "-O0", "-w", "-fPIC", "-fpermissive", "-fvisibility=hidden"
_KERNEL = re.compile(r"__global__\s+void\s+(\w+)\s*\(([^)]*)\)")
_IN_THE_HEADER = re.compile(
    r"#include [<\"]cupy/(complex|carray|atomics|float16|math_constants)\..*"
)
# Without these, a kernel is a loop that strides over the grid, and one thread can do it all.
_NEEDS_THREADS = re.compile(r"threadIdx|blockIdx|__syncthreads|__shfl|\breturn;")
_ENTRY = """
extern "C" __attribute__((visibility("default"))) int thread_of_{name}(void **arguments) {{
    return {runner}({name}, arguments);
}}"""


def compile_module(source, *_, **__):
    """Takes the place of CuPy's NVRTC and of its disk cache."""
    from cupy.cuda.function import Module

    module = Module()
    module.load(source.encode())
    return module


class HostModule:
    def __init__(self, source):
        self.needs_threads = bool(_NEEDS_THREADS.search(source))
        self.parameters = dict(_KERNEL.findall(source))
        runner = "run_fiber" if self.needs_threads else "run_alone"
        entries = (_ENTRY.format(name=name, runner=runner) for name in self.parameters)
        text, header = _IN_THE_HEADER.sub("", source) + "".join(entries), _precompiled_header()
        path = header.with_name(f"{native.digest(text)}.so")
        # Linking with no library takes a fraction of the time, and the process has them all.
        options = "-include", header, "-shared", "-nostdlib", "-pipe", "-x", "c++", "-"
        native.build(path, [*_COMPILER, f"-I{_INCLUDE}", *options], text)
        self.library = ctypes.CDLL(str(path))


@cache
def _precompiled_header():
    """Parsing CuPy's headers is most of the work for a kernel. g++ looks for `HEADER.gch` first."""
    import cupy

    fibers.library()
    ctypes.CDLL("libgcc_s.so.1", ctypes.RTLD_GLOBAL)  # it converts float16
    folder = (
        native.CACHE / f"cupy-{native.digest(_HEADER.read_text(), _COMPILER, cupy.__version__)}"
    )
    native.build(folder / "cuda.h.gch", [*_COMPILER, f"-I{_INCLUDE}", "-x", "c++-header", _HEADER])
    return folder / "cuda.h"


class HostKernel:
    def __init__(self, module, name):
        self.name, self._needs_threads = name, module.needs_threads
        self._thread = module.library[f"thread_of_{name}"]
        self._thread.argtypes = [ctypes.c_void_p]
        parameters = re.sub(r"<[^()]*?>", "", module.parameters[name]).split(",")
        # The position of each array, and whether the kernel may write to it.
        self._arrays = [
            (position, "const" not in parameter.split())
            for position, parameter in enumerate(parameters)
            if "CArray" in parameter
        ]

    def launch(self, stream, block_count, block_size, arguments):
        """`arguments` is the address of the pointers to the arguments, as the driver takes it."""
        reads, writes = [], []
        for position, is_written in self._arrays:
            array = ctypes.c_void_p.from_address(arguments + 8 * position).value
            address, size = (ctypes.c_int64 * 2).from_address(array)  # how a CArray begins
            if size:
                (writes if is_written else reads).append(address)
        with memory.operation(stream, self.name, reads, writes):
            if self._needs_threads:
                blocks, threads = (np.arange(n, dtype=np.int32) for n in (block_count, block_size))
                fibers.run(self._thread, arguments, blocks, threads, block_count)
            else:
                self._thread(arguments)
