import numba
import numpy as np
import pytest

from cugraph_sampling.engine.backends import reference_rules as reference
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
