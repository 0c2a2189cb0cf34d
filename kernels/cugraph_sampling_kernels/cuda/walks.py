"""Random walks, with a thread per walker."""

from ..portable import Array, Int
from ..walks import Biases, Walks, biased_walk, walk
from .runtime import Kernel, cuda


@Kernel
def plain(count: Int, walks: Walks, starts: Array) -> None:
    for walker in range(cuda.grid(1), count, cuda.gridsize(1)):
        walk(walks, walker, starts[walker])


@Kernel
def node2vec(count: Int, walks: Walks, biases: Biases, starts: Array) -> None:
    for walker in range(cuda.grid(1), count, cuda.gridsize(1)):
        biased_walk(walks, biases, walker, starts[walker])
