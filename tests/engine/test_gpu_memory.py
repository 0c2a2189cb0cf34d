"""What building and uploading take on a GPU, as the emulated one accounts for it."""

import gc
import sys

import numpy as np
import pandas as pd
import pytest

import cugraph_sampling as cs
from cugraph_sampling.core import devices
from cugraph_sampling.engine.backends.cuda import build as cuda_build
from tests.support import cudf_stand_in
from tests.support.emulated_gpu import memory
from tests.support.graphs import contents, skewed_graph

EDGES, SEEDS = 200_000, {"a": range(9)}


@pytest.fixture(autouse=True)
def _everything_counts_as_large(emulated, monkeypatch):
    monkeypatch.setattr(devices, "ALWAYS_FITS", 1 << 16)
    monkeypatch.setattr(devices, "UPLOAD_BYTES", 1 << 16)
    monkeypatch.setattr(cuda_build, "EDGES_AT_ONCE", 1 << 12)
    monkeypatch.setattr(devices, "LARGEST_POOLED", 1 << 16)
    gc.collect()
    devices.memory_pool().free_all_blocks()
    sys.modules["cupy"].get_default_memory_pool().free_all_blocks()


def large_graph(nodes=2000, types=4):
    g = skewed_graph(nodes, EDGES, types)
    g.edata["w"] = dict.fromkeys(g.canonical_etypes, np.arange(EDGES // types) % 9)
    return g


def sample(g, **options):
    sampler = cs.NeighborSampler([2], random_state=0, **options)
    return contents(sampler.sample(g, SEEDS, **{"seed_time": 5} if "time" in options else {})[2])


@pytest.mark.parametrize("layout", ["C", "F", "strided", "big-endian"])
def test_a_large_upload_pins_no_staging_buffer_of_its_size(emulated, layout):
    x = np.arange(3 * EDGES, dtype=np.float32).reshape(-1, 3)
    x = {"F": np.asfortranarray(x), "strided": x[::2], "big-endian": x.astype(">f4")}.get(layout, x)
    assert (devices.device_named("cuda").put(x).get() == x).all()
    sample(large_graph().to("cuda"), prob="w")
    assert emulated.pinned_bytes <= 1 << 16


@pytest.mark.parametrize("options", [{}, {"prob": "w"}, {"time": "w"}, {"mask": "w"}], ids=str)
@pytest.mark.parametrize("shape", [(2000, 4), (150_000, 100)], ids=["long runs", "short runs"])
@pytest.mark.parametrize("wide", [False, True], ids=["32-bit", "64-bit"])
def test_a_build_takes_what_it_was_checked_for_and_strands_nothing(
    emulated, monkeypatch, request, options, shape, wide
):
    if wide:
        request.getfixturevalue("wide_ids")
    host, checked = large_graph(*shape), []
    g = host.to("cuda")
    g.edata["w"] = host.edata["w"]
    require = devices.Gpu.require

    def logged(gpu, size, *words):
        checked.append(memory.of_cupy.used + memory.of_torch.used + size)
        require(gpu, size, *words)

    monkeypatch.setattr(devices.Gpu, "require", logged)
    emulated.clear()
    idle = memory.of_cupy.free_bytes()  # in blocks that earlier tests' arrays hold
    assert sample(g, **options) == sample(host, **options)
    assert emulated.peak_bytes <= max(checked)
    assert memory.of_cupy.free_bytes() - idle < EDGES


def test_a_build_peaks_at_28_bytes_per_edge(emulated):
    g = large_graph().to("cuda")
    before = memory.of_cupy.used + memory.of_torch.used
    sample(g)
    assert emulated.peak_bytes - before < 29 * EDGES


def test_building_from_a_cudf_frame_strands_nothing(monkeypatch):
    ids = np.arange(EDGES) % 1000
    frame = pd.DataFrame({"source": ids, "destination": ids[::-1], "type": ids % 3})
    idle = memory.of_cupy.free_bytes()
    g = cs.from_edgelist(cudf_stand_in.install(monkeypatch).DataFrame(frame), edge_type="type")
    assert g.num_edges() == EDGES
    assert memory.of_cupy.free_bytes() - idle < EDGES


def test_memory_that_torch_keeps_idle_is_taken_back_before_a_refusal(monkeypatch):
    g = large_graph().to("cuda")
    monkeypatch.setattr(
        memory.of_torch, "reserved", sys.modules["cupy"].cuda.runtime.memGetInfo()[0]
    )
    assert sample(g) == sample(large_graph())


def test_degrees_need_no_histogram_per_thread_block(emulated):
    host = large_graph(nodes=100_000)
    g = host.to("cuda")
    before = memory.of_cupy.used + memory.of_torch.used
    assert g.in_degrees(etype="r0").tolist() == host.in_degrees(etype="r0").tolist()
    assert emulated.peak_bytes - before < 30 * 100_000
