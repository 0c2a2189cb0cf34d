import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numba
import numpy as np
import pytest
import torch
from numba.core.caching import FunctionCache

import cugraph_sampling as cs
from cugraph_sampling.core.devices import device_named, to_host
from cugraph_sampling.core.errors import DeviceError
from cugraph_sampling.engine import self_check
from cugraph_sampling_kernels import caching


def graph():
    g = cs.graph((np.arange(40) % 8, np.arange(40) // 5))
    g.edata["value"], g.ndata["x"] = np.arange(1, 41), torch.ones(8, 2)
    return g


def uniform(**options):
    return cs.uniform_neighbor_sample(graph(), [0, 1], [3], backend="cuda", **options)


def blocks(sampler, seed_time=None, **options):
    return sampler([2], backend="cuda", **options).sample_blocks(graph(), [0], seed_time=seed_time)


def gather():
    sampler = cs.NeighborSampler([2], backend="numpy")
    loader = cs.DataLoader(graph(), [0], sampler, device="cuda", gpu_cache={"node": {"x": 4}})
    return [batch[2][0].srcdata["x"] for batch in loader]


USES = {
    "uniform": uniform,
    "weighted": lambda: blocks(cs.NeighborSampler, prob="value"),
    "last": lambda: blocks(cs.NeighborSampler, 30, time="value", temporal_strategy="last"),
    "labor": lambda: blocks(cs.LaborSampler),
    "walks": lambda: cs.sampling.random_walk(graph(), [0], length=2, backend="cuda"),
    "node2vec": lambda: cs.sampling.node2vec_random_walk(graph(), [0], 1, 2, 2, backend="cuda"),
    "feature rows": gather,
}


@pytest.fixture
def restart(cuda, monkeypatch, tmp_path):
    """Starts with nothing remembered. Calling it leaves only what a new process would find."""

    def restart():
        monkeypatch.setattr(self_check, "_passed", set())
        monkeypatch.setattr(self_check, "_failures", {})

    monkeypatch.setattr(self_check, "FunctionCache", lambda _: SimpleNamespace(cache_path=tmp_path))
    restart()
    return restart


@pytest.fixture
def checked(restart, monkeypatch):
    """The modes that have been compared with the reference, in order."""
    modes, agrees = [], self_check.agrees
    monkeypatch.setattr(self_check, "agrees", lambda gpu, m: modes.append(m) or agrees(gpu, m))
    return modes


def spoil(patch, mode):
    """Flip one bit of what the kernels of `mode` write."""
    from cugraph_sampling_kernels.cuda import expand, features, walks
    from cugraph_sampling_kernels.cuda.runtime import Kernel

    launch, launched = Kernel.launch, [None]
    others = {"walks": walks.plain, "node2vec": walks.node2vec, "feature rows": features.copy_rows}

    def spoiled(kernel, stream, count, *frames):
        launch(kernel, stream, count, *frames)
        gathers = kernel in (expand.gather, expand.gather_and_claim)
        if gathers and launched[-1] is expand.PICK.get(mode):
            frames[1].value.drawn.edge_ids[:1] ^= 1
        elif kernel is others.get(mode):
            job = frames[0].value
            (job.out if mode == "feature rows" else job.traces)[-1:, -1:] ^= 1
        launched.append(kernel)

    patch.setattr(Kernel, "launch", spoiled)


@pytest.mark.parametrize("mode", self_check.MODES)
def test_a_mode_is_checked_alone_and_once_across_processes(mode, checked, restart):
    USES[mode]()
    USES[mode]()
    restart()
    USES[mode]()
    assert checked == [mode]


@pytest.mark.parametrize("mode", self_check.MODES)
def test_a_wrong_bit_is_an_error_that_says_what_to_report(mode, restart, monkeypatch, tmp_path):
    spoil(monkeypatch, mode)
    said = rf"'{mode}' test differs.*doctor --verify.*compute capability.*driver.*"
    said += caching.CUDA_DIGEST
    with pytest.raises(DeviceError, match=said):
        USES[mode]()
    assert list(tmp_path.iterdir()) == []


def test_after_a_failure_every_mode_is_refused_and_passes_are_dropped(checked, restart):
    uniform()
    with pytest.MonkeyPatch.context() as patch:
        spoil(patch, "walks")
        with pytest.raises(DeviceError):
            USES["walks"]()
    for use in USES.values():
        with pytest.raises(DeviceError, match="'walks' test differs"):
            use()
    restart()
    uniform()
    assert checked == ["uniform", "walks", "uniform"]


def test_a_crash_in_the_check_is_a_failure_but_a_lack_of_memory_is_not(restart, monkeypatch):
    faults = [MemoryError(), IndexError("far out")]

    def failing(device):
        raise faults.pop(0)

    monkeypatch.setitem(self_check.MODES, "uniform", failing)
    with pytest.raises(MemoryError):
        uniform()
    for _ in range(2):
        with pytest.raises(DeviceError, match=r"raised IndexError.*far out.*report"):
            uniform()


@pytest.mark.parametrize("passes", [True, False])
def test_threads_that_arrive_meanwhile_wait_for_the_verdict(passes, restart, monkeypatch):
    started, may_end, calls = threading.Event(), threading.Event(), []

    def slow(gpu, mode):
        calls.append(mode)
        started.set()
        return may_end.wait(60) and passes

    monkeypatch.setattr(self_check, "agrees", slow)
    with ThreadPoolExecutor(3) as pool:
        jobs = [pool.submit(self_check.require, device_named("cuda"), "last") for _ in range(3)]
        try:
            assert started.wait(60)
            with pytest.raises(TimeoutError):
                jobs[-1].result(0.1)
            assert not any(job.done() for job in jobs)
        finally:
            may_end.set()
    assert [type(job.exception()) for job in jobs] == 3 * [type(None) if passes else DeviceError]
    assert calls == ["last"]


def test_a_pass_holds_for_one_device_driver_and_build(checked, restart, monkeypatch):
    cupy = device_named("cuda").xp
    runtime, version = cupy.cuda.runtime, self_check.metadata.version
    card = runtime.getDeviceProperties(0)
    monkeypatch.setitem(self_check.MODES, "uniform", lambda device: iter([]))
    changes = [
        (caching, "CUDA_DIGEST", "edited"),
        (cupy, "__version__", "99"),
        (runtime, "driverGetVersion", lambda: 99_000),
        (runtime, "getDeviceProperties", lambda index: {**card, "name": b"Another"}),
        (runtime, "getDeviceProperties", lambda index: {**card, "minor": 99}),
        (self_check.metadata, "version", lambda p: "99" if p == "numba-cuda" else version(p)),
    ]
    uniform()
    for count, change in enumerate(changes, 2):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(*change)
            restart()
            uniform()
        assert len(checked) == count, change[1]


def test_a_pass_is_kept_in_numbas_cache_folder(restart, monkeypatch, tmp_path):
    monkeypatch.setattr(self_check, "FunctionCache", FunctionCache)
    monkeypatch.setattr(self_check, "agrees", lambda gpu, mode: True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    self_check.require(device_named("cuda"), "uniform")
    (kept,) = tmp_path.rglob("*.passed")
    assert caching.CUDA_DIGEST in kept.read_text()


@pytest.mark.parametrize("numba_finds_one", [True, False])
def test_without_a_writable_folder_each_process_checks_once(
    numba_finds_one, checked, restart, monkeypatch, tmp_path
):
    def cache(function):
        if not numba_finds_one:
            raise RuntimeError("no locator available")
        return SimpleNamespace(cache_path=tmp_path / "gone")

    monkeypatch.setattr(self_check, "FunctionCache", cache)
    for _ in range(2):
        restart()
        uniform()
        uniform()
    assert checked == ["uniform", "uniform"]


def test_the_check_takes_none_of_the_users_random_keys(checked):
    def drawn():
        cs.seed(3)
        return [to_host(uniform().edge_id).tolist() for _ in range(2)]

    assert drawn() == drawn()
    assert checked == ["uniform"]
