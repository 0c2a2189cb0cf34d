import numba
import numpy as np
import pytest

from cugraph_sampling.engine.backends.reference import rules as reference
from cugraph_sampling_kernels import rng
from tests.support.graphs import fits


@numba.njit
def draws(key, bound, count):
    return np.array([rng.below(key, draw, bound) for draw in range(count)])


@pytest.mark.parametrize("bound", [3 * 2**30, 3 * 2**62])
def test_each_third_and_each_residue_is_equally_likely(bound):
    # Reducing by modulo would skew the thirds, and multiplying without rejection the residues.
    values = draws(np.uint64(1), np.uint64(bound), 60_000)
    assert fits(np.bincount((values // (bound // 3)).astype(int), minlength=3))
    assert fits(np.bincount((values % 3).astype(int)))


@pytest.mark.parametrize(
    "bound", [1, 5, 2**31 + 1, 3 * 2**30, 2**32, 2**32 + 1, 2**63 + 1, 2**64 - 1]
)
def test_the_kernels_draw_equals_the_reference(bound):
    key = 2**64 - 3
    expected = [reference.below(key, draw, bound) for draw in range(200)]
    assert draws(np.uint64(key), np.uint64(bound), 200).tolist() == expected


def key_whose_first_word_is(value):
    """Runs SplitMix64 backwards."""

    def unshift(z, shift):
        return z ^ (z >> shift) ^ (z >> 2 * shift)

    z = unshift(value, 31) * pow(0x94D049BB133111EB, -1, 2**64) % 2**64
    z = unshift(z, 27) * pow(0xBF58476D1CE4E5B9, -1, 2**64) % 2**64
    return (unshift(z, 30) - 0x9E3779B97F4A7C15) % 2**64


def test_a_draw_that_must_be_repeated_leaves_the_vector_lanes():
    from cugraph_sampling.core.keys import word
    from cugraph_sampling_kernels.cpu.hop.floyd import floyd_in_lanes

    rejected = key_whose_first_word_is(5)  # 0 times 3 is below 2**32 % 3
    assert word(rejected, 0) == 5
    keys, pending = np.array([7, rejected], np.uint64).view(np.int64), np.arange(2)
    items, out = np.array([[0, 0, 10, 3], [1, 0, 20, 3]]), np.zeros(2, np.int64)
    left = numba.njit(lambda *a: floyd_in_lanes(*a))(items, np.arange(3), pending, keys, 2, out)
    assert (left, pending[0], out[0]) == (1, 1, 10 + (3 * (word(7, 0) >> 32) >> 32))
