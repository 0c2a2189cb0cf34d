"""Random walks, with a thread per walker."""

from ..portable import Array, Int
from ..walks import biased_walk, walk
from .runtime import Kernel, cuda


@Kernel
def plain(count: Int, frame: Array, starts: Array) -> None:
    for walker in range(cuda.grid(1), count, cuda.gridsize(1)):
        walk(frame[0], walker, starts[walker])


@Kernel
def node2vec(count: Int, frame: Array, biases: Array, starts: Array) -> None:
    for walker in range(cuda.grid(1), count, cuda.gridsize(1)):
        biased_walk(frame[0], biases[0], walker, starts[walker])
