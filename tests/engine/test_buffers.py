import numpy as np
import torch

from cugraph_sampling.engine import buffers

SIZE = 123_457


def address(array):
    return array.__array_interface__["data"][0]


def test_memory_is_reused_only_once_no_view_or_tensor_is_left():
    buffers._idle.clear()
    first = buffers.empty(SIZE, np.int64)
    where, tensor = address(first), torch.from_dlpack(first[5:9])
    del first
    second = buffers.empty(SIZE, np.int64)
    assert address(second) != where
    del tensor
    assert address(buffers.empty((SIZE, 2), np.float32)) == where


def test_idle_memory_is_bounded():
    arrays = [buffers.empty(2**28, np.uint8) for _ in range(8)]
    del arrays
    assert 0 < sum(map(len, buffers._idle)) <= 2**30
