import numpy as np
import torch

from cugraph_sampling.core import memory

SIZE = 123_457


def address(array):
    return array.__array_interface__["data"][0]


def test_memory_is_reused_only_once_no_view_or_tensor_is_left():
    memory._blocks.clear()
    first = memory.empty(SIZE, np.int64)
    where, tensor = address(first), torch.from_dlpack(first[5:9])
    del first
    second = memory.empty(SIZE, np.int64)
    assert address(second) != where
    del tensor
    assert address(memory.empty((SIZE, 2), np.float32)) == where


def test_idle_memory_is_bounded():
    arrays = [memory.empty(2**28, np.uint8) for _ in range(8)]
    del arrays
    assert 0 < sum(len(block) for block, _ in memory._blocks.values()) <= 2**30
