"""Print the versions and the GPU that a report is about, or fail if there is no GPU."""

import os
import platform
from importlib import metadata

from cugraph_sampling.core.devices import gpu_available

_PACKAGES = "numpy", "numba", "numba-cuda", "cuda-core", "cuda-bindings", "torch"


def main() -> None:
    print(f"Python {platform.python_version()}, {os.cpu_count()} {platform.machine()} cores")
    for package in _PACKAGES:
        try:
            print(package, metadata.version(package))
        except metadata.PackageNotFoundError:
            print(package, "is not installed")
    if not gpu_available():
        raise SystemExit(
            "No GPU is usable: this needs an NVIDIA driver and CuPy. "
            "`make gpu-rehearsal` runs the same steps without one."
        )
    import cupy

    runtime = cupy.cuda.runtime
    name = runtime.getDeviceProperties(runtime.getDevice())["name"].decode()
    free, total = (size / 2**30 for size in runtime.memGetInfo())
    major, minor = divmod(runtime.driverGetVersion() // 10, 100)
    print(f"cupy {cupy.__version__}")
    print(f"{name}, {free:.1f} of {total:.1f} GiB free, with a driver for CUDA {major}.{minor}")


if __name__ == "__main__":
    main()
