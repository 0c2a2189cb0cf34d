"""The GPU's own prefix sum and bucket sort, against NumPy."""

import contextlib

import numpy as np
import pytest

import cugraph_sampling as cs
from cugraph_sampling.api.graph import data_of
from cugraph_sampling.core.devices import device_named
from cugraph_sampling.engine.plan import exact_backend

pytestmark = pytest.mark.gpu


def scanned(values, in_place):
    from cugraph_sampling.engine.backends.cuda.workspace import Workspace

    work = Workspace(gpu := device_named("cuda"))
    given = gpu.put(values)
    sums = given if in_place else work.empty(len(values))
    work.scan(work.plan_scan(given, sums))
    return sums.get()


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("length", [0, 1, 511, 512, 513, 33 * 512, 100_003])
def test_a_scan_equals_numpys(length, in_place):
    values = np.random.default_rng(length).integers(2**40, size=length)
    np.testing.assert_array_equal(scanned(values, in_place), values.cumsum())


def test_a_scan_looks_back_past_many_warps_that_have_no_prefix_yet(emulated):
    from tests.support.emulated_gpu import launcher

    values = np.random.default_rng(0).integers(9, size=100 * 512)
    for order in contextlib.nullcontext, launcher.lockstep:
        with order():
            np.testing.assert_array_equal(scanned(values, True), values.cumsum())


@pytest.mark.parametrize("shift", [0, 3, 12])
def test_holes_equal_the_hosts_with_repeats_as_padding(shift):
    rng = np.random.default_rng(shift)
    g = cs.graph(tuple(rng.integers(50, size=(2, 1000))))
    positions, edges = rng.permutation(1000).astype(np.int32), rng.integers(1000, size=400)
    holes, index = exact_backend(data_of(g).snapshot).find_holes(positions, edges, shift)
    gpu = exact_backend(data_of(g).snapshot, "cuda")
    found = [x.get() for x in gpu.find_holes(gpu.snapshot.device.put(positions), edges, shift)]
    assert found[0][: len(holes)].tolist() == holes.tolist()
    assert len(holes) < 400 and found[0][len(holes) :].min() > 1000  # noqa: PT018
    assert found[1].tolist() == index.tolist()
