"""Numba kernels: arrays in, arrays out. They trust their input; the engine checks it."""
