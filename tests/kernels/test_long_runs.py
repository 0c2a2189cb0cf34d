"""A block of GPU threads shares a long run, and gives the bits that one thread would."""

import contextlib
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cugraph_sampling as cs
from cugraph_sampling.core.devices import device_named, to_host
from cugraph_sampling.engine import self_check
from cugraph_sampling.engine.backends import compiled as backends
from cugraph_sampling.engine.backends.reference.rules import alias_table
from cugraph_sampling_kernels.cuda import expand, tables
from cugraph_sampling_kernels.cuda.frames import Frame
from cugraph_sampling_kernels.cuda.long_runs import LONG_RUN
from cugraph_sampling_kernels.cuda.runtime import BLOCK
from tests.support.graphs import contents, stars

# Long runs lie next to each other, among short ones, and in the last block, which is not full.
DEGREES = np.array([LONG_RUN + 1, 3 * LONG_RUN, 5, LONG_RUN, *[3] * BLOCK, 2 * LONG_RUN + 77])
HUBS = {"hub": range(len(DEGREES))}

WEIGHTS = {
    "equal": lambda rng, n: np.ones(n),
    "random": lambda rng, n: 1 - rng.random(n),
    "a few kinds": lambda rng, n: rng.integers(1, 4, n).astype(float),
    "a few heavy": lambda rng, n: np.where(rng.random(n) < 0.002, 1e12, 1 - rng.random(n)),
    "any size": lambda rng, n: 10.0 ** rng.uniform(-320, 300, n),
    "rising": lambda rng, n: 2.0 ** np.linspace(-1000, 0, n),
    # Their sum often lies halfway between two floats.
    "halfway": lambda rng, n: np.append(1.0, 0.5 + rng.integers(0, 64, n - 1) * 2.0**-44),
}


def hubs(weights="random", leaves=5000):
    """The hubs have parallel edges, and many edges have the same time."""
    rng, edges = np.random.default_rng(0), DEGREES.sum()
    ends = rng.integers(0, leaves, edges), rng.permutation(np.arange(len(DEGREES)).repeat(DEGREES))
    g = cs.heterograph({("leaf", "to", "hub"): ends})
    g.edata["w"], g.edata["t"] = WEIGHTS[weights](rng, edges), rng.integers(0, 100, edges)
    g.edata["m"] = rng.random(edges) < 0.9
    return g


def sample(g, sampler, fanout, backend, limits=(), **options):
    call = {}
    if "holes" in limits:
        call["exclude_eids"] = {"to": np.flatnonzero(np.arange(DEGREES.sum()) % 7 < 2)}
    if "times" in limits:
        options |= {"time": "t", "mask": "m"}
        call["seed_time"] = 80
    sampler = sampler([fanout], random_state=3, backend=backend, **options)
    return contents(sampler.sample_blocks(g, HUBS, **call)[2])


LIMITS = pytest.mark.parametrize("limits", [(), ("holes",), ("holes", "times")], ids=str)


@LIMITS
@pytest.mark.parametrize("fanout", [1, 10, LONG_RUN, 3 * LONG_RUN - 1])
def test_labor_keeps_the_edges_of_the_reference(compiled, fanout, limits):
    ours, right = (sample(hubs(), cs.LaborSampler, fanout, b, limits) for b in (compiled, "numpy"))
    assert ours == right


@pytest.mark.parametrize("fanout", [1, 700, LONG_RUN])
def test_earlier_edges_win_ties_in_labor(cuda, monkeypatch, fanout):
    """With no edge marked as parallel, all edges from one leaf have the same number."""
    monkeypatch.setattr(backends, "repeats_of", lambda g, _: g.device.xp.empty(0, np.int64))
    ours, right = (
        sample(hubs(leaves=7), cs.LaborSampler, fanout, backend, ["holes"])
        for backend in (cuda, "cpu")
    )
    assert ours == right


@LIMITS
@pytest.mark.parametrize(
    ("weights", "fanout"), [("a few heavy", 30), ("a few heavy", 200), ("any size", 12)]
)
def test_weighted_scans_give_the_picks_of_the_reference(compiled, weights, fanout, limits):
    ours, right = (
        sample(hubs(weights), cs.NeighborSampler, fanout, backend, limits, prob="w")
        for backend in (compiled, "numpy")
    )
    assert ours == right


def test_a_scan_with_replacement_gives_the_picks_of_the_reference(compiled):
    """The excluded edges have nearly all of the weight, so every try fails."""
    g = hubs()
    g.edata["w"] = np.where(np.arange(DEGREES.sum()) % 7 < 2, 1e30, g.edata["w"])
    ours, right = (
        sample(g, cs.NeighborSampler, 90, backend, ["holes"], prob="w", replace=True)
        for backend in (compiled, "numpy")
    )
    assert ours == right


def table_on_the_gpu(weights):
    """The run starts at entry 3, and has scratch memory from cell 2 on."""
    gpu, size = device_named("cuda"), len(weights)
    columns = [gpu.put(np.array([value])) for value in (3, size, 2)]
    scratch = [gpu.xp.empty(size + 2, np.int64) for _ in range(2)]
    padded, cells = gpu.put(np.append([9.0] * 3, weights)), gpu.xp.zeros(size + 3, np.int64)
    job = tables.Weighing(*columns, *scratch, padded, cells)
    tables.weigh_runs.launch(gpu.stream_pointer(), 1, Frame(job, gpu.put))
    shares, aliases = np.divmod(to_host(cells)[3:], 1 << size.bit_length())
    return shares.tolist(), [None if alias == size else alias for alias in aliases.tolist()]


@pytest.mark.parametrize("kind", WEIGHTS)
@settings(max_examples=6)
@given(size=st.integers(LONG_RUN, 8 * LONG_RUN), seed=st.integers(0, 99))
def test_a_long_alias_table_is_that_of_the_reference(cuda, kind, size, seed):
    weights = WEIGHTS[kind](np.random.default_rng(seed), size)
    assert table_on_the_gpu(weights) == alias_table(weights.tolist())


HALVED_SHUFFLE = """
define i64 @halved(i32 %site, i32 %mask, i32 %mode, i64 %value, i32 %by) {
  %received = call i64 @fiber_shuffle(i32 %site, i32 %mask, i32 %mode, i64 %value, i32 %by)
  %half = lshr i64 %received, 1
  ret i64 %half
}
"""


@pytest.mark.parametrize(
    ("mode", "kernel"),
    [
        ("labor", expand.PICK["labor"]),
        ("weighted", expand.PICK["weighted"]),
        ("weighted", tables.weigh_runs),
    ],
    ids=["labor", "weighted scan", "alias build"],
)
def test_the_self_check_finds_a_fault_in_the_shared_work(emulated, monkeypatch, mode, kernel):
    """The fault halves what a shuffle gives, and only the work on a long run has shuffles."""
    from tests.support.emulated_gpu import compiler, fibers, memory

    host_ir = compiler.host_ir

    def with_a_fault(body, signature):
        text = host_ir(body, signature)
        if body is not kernel.body:
            return text
        return (
            text.replace("@fiber_shuffle(", "@halved(").replace(
                "declare i64 @halved(", "declare i64 @fiber_shuffle("
            )
            + HALVED_SHUFFLE
        )

    assert self_check.agrees(device_named("cuda"), mode)
    monkeypatch.setattr(compiler, "host_ir", with_a_fault)
    monkeypatch.setattr(kernel, "_compiled", {})
    with contextlib.suppress(memory.OutOfBounds, fibers.Diverged):
        assert not self_check.agrees(device_named("cuda"), mode)


@pytest.fixture
def most_reads(emulated, monkeypatch):
    """Gives the most loads of any memory that one thread of a kernel makes during a call."""
    from tests.support.emulated_gpu import compiler

    host_ir, reads = compiler.host_ir, np.zeros(BLOCK, np.int64)
    counter = f"""
    define void @count_read() {{
      %thread = call i32 @fiber_tid()
      %cell = getelementptr i64, ptr inttoptr (i64 {reads.ctypes.data} to ptr), i32 %thread
      %before = load i64, ptr %cell
      %after = add i64 %before, 1
      store i64 %after, ptr %cell
      ret void
    }}
    """

    def most_reads(kernel, call):
        def counting(body, signature):
            text = host_ir(body, signature)
            if body is not kernel.body:
                return text
            return re.sub(r"(?m)^(?= +%\S+ = load )", "  call void @count_read()\n", text) + counter

        monkeypatch.setattr(compiler, "host_ir", counting)
        monkeypatch.setattr(kernel, "_compiled", {})
        call()
        return reads.max()

    return most_reads


@pytest.mark.parametrize(
    ("kernel", "sampler"),
    [
        (expand.PICK["labor"], cs.LaborSampler([10])),
        (expand.PICK["labor"], cs.LaborSampler([50_000])),
        (expand.PICK["weighted"], cs.NeighborSampler([3], prob="w")),
        (tables.weigh_runs, cs.NeighborSampler([3], prob="w")),
    ],
    ids=["labor", "labor with a large fanout", "weighted scan", "alias build"],
)
def test_no_thread_reads_more_than_a_small_part_of_a_long_run(most_reads, kernel, sampler):
    """One thread would need two loads per edge at the least. The run is the longest of `mag`."""
    edges = 479_528
    g, weights = stars(edges), 1 - np.random.default_rng(0).random(edges)
    weights[7] = 1e30  # every try gives this edge, so a scan must find the other picks
    g.edata["w"] = weights
    reads = most_reads(kernel, lambda: sampler.sample(g.to("cuda"), {"hub": [0]}))
    assert 2 * edges // BLOCK <= reads < edges // 10
