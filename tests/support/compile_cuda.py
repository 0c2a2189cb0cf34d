"""Compile logged launches to PTX without a driver. Run outside the simulator: FOLDER."""

import importlib
import pickle
import sys
from pathlib import Path
from types import SimpleNamespace

from cugraph_sampling_kernels.cuda.runtime import cuda

folder = Path(sys.argv[1])
importlib.import_module("numba.cuda.dispatcher").get_current_device = lambda: SimpleNamespace(
    compute_capability=(8, 0)
)
typeof = importlib.import_module("numba.cuda.typing.typeof").typeof
for number, (module, name, args) in enumerate(pickle.loads((folder / "launches").read_bytes())):
    names = vars(importlib.import_module(module))
    body = (names.get(name) or names["PICK"][name.removeprefix("pick_")]).body
    ptx, _ = cuda.compile_ptx(body, tuple(map(typeof, args)), cc=(8, 0), abi="numba")
    (folder / f"{name}-{number}.ptx").write_text(ptx)
