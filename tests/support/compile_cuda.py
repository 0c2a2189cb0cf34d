"""Compile logged launches to PTX without a driver. Its argument is their folder."""

import importlib
import pickle
import sys
from pathlib import Path
from types import SimpleNamespace

from numba.core.registry import cpu_target

from cugraph_sampling_kernels.cuda.frames import signature
from cugraph_sampling_kernels.cuda.runtime import cuda

folder = Path(sys.argv[1])
importlib.import_module("numba.cuda.dispatcher").get_current_device = lambda: SimpleNamespace(
    compute_capability=(8, 0)
)
cuda_target = importlib.import_module("numba.cuda.descriptor").cuda_target
for number, (module, name, kinds) in enumerate(pickle.loads((folder / "launches").read_bytes())):
    names = vars(importlib.import_module(module))
    body = (names.get(name) or names["PICK"][name.removeprefix("pick_")]).body
    ptx, _ = cuda.compile_ptx(body, signature(kinds), cc=(8, 0), abi="numba")
    (folder / f"{name}-{number}.ptx").write_text(ptx)
    for argument in signature(kinds):  # so the test that reads a frame on the CPU holds for a GPU
        on_gpu, on_cpu = (
            t.target_context.get_data_type(argument) for t in (cuda_target, cpu_target)
        )
        assert str(on_gpu) == str(on_cpu), name
