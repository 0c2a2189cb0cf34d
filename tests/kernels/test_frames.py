"""Every kind of field of a frame, as compiled code reads it."""

import ctypes
from typing import NamedTuple

import numba
import numpy as np

from cugraph_sampling_kernels.cuda.frames import Frame, by_address, signature


class Alike(NamedTuple):
    first: object
    second: object


class Mixed(NamedTuple):
    flag: bool
    matrix: object
    alike: Alike
    key: int
    narrow: object


def read(count, frame, out):
    job = frame[0]
    out[0], out[1], out[2] = job.flag, job.matrix[2, 1], job.matrix.shape[1]
    out[3], out[4], out[5] = job.alike.first[1], len(job.alike.second), job.narrow[count]
    out[6] = np.uint64(job.key) >> np.uint64(60)
    job.narrow[0] = 77


def test_compiled_code_reads_a_frame(emulated):
    from cupy import asarray

    matrix, flat = np.arange(12, dtype=np.int32).reshape(3, 4), np.arange(10, 20)
    narrow, out = asarray([1, 65535], np.uint16), asarray(np.zeros(7, np.int64))
    alike = Alike(asarray(flat)[3:], asarray(flat[:0]))
    job = Mixed(True, asarray(matrix), alike, np.uint64(2**64 - 1), narrow)
    frame = Frame(job, asarray)
    kinds, addresses = zip(*map(by_address, (frame, out)), strict=True)
    compiled = numba.cfunc(numba.void(*signature(kinds)))(read)
    ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)(compiled.address)(1, *addresses)
    assert out.tolist() == [1, 9, 4, 14, 0, 65535, 15]
    assert narrow[0] == 77
