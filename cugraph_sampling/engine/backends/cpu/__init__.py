"""The backend that runs Numba kernels on CPU threads.

It may import the kernels' `cpu` launchers, and no other backend.
"""
