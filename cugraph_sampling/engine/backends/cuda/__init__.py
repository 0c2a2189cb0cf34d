"""The backend that runs Numba kernels on a GPU, in CuPy's memory.

It may import the kernels' `cuda` launchers, and the CPU backend for graphs that stay on the host.
"""
