import numpy as np
import pytest

from cugraph_sampling.engine.backends.cpu import rows


@pytest.mark.parametrize("width", [1, 16, 24, 48, 2048])
def test_gathered_rows_equal_numpys(width):
    rng = np.random.default_rng(0)
    unaligned = rng.integers(0, 256, 50 * width + 1, np.uint8)[1:].reshape(50, width)
    ids = rng.integers(0, 50, 3001)
    assert (rows.gather_bytes(unaligned, ids) == unaligned[ids]).all()
