"""Small work starts on the reference, and moves on to the kernels."""

import io
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import cugraph_sampling as cs
from benchmarks.startup import FIRST_USES
from cugraph_sampling.api.graph import data_of
from cugraph_sampling.core.errors import StoreError
from cugraph_sampling.engine.backends import automatic, compiling
from cugraph_sampling.engine.backends.automatic import AutomaticBackend
from cugraph_sampling.engine.backends.cpu.backend import CpuBackend
from cugraph_sampling.engine.backends.reference.backend import ReferenceBackend
from cugraph_sampling.engine.plan import backend_for, exact_backend
from tests.support.processes import python

_DEFAULT = {automatic.ALWAYS_COMPILE: "0"}


@pytest.fixture
def by_default(monkeypatch):
    """The choice that users get, with a whole budget."""
    monkeypatch.delenv(automatic.ALWAYS_COMPILE, raising=False)
    monkeypatch.setattr(automatic, "budget", 3e6)


@pytest.fixture
def cold(by_default, monkeypatch):
    """Acts as if no kernel had been compiled, whatever this process has loaded."""

    def refusing():
        raise compiling.NotCompiledError

    monkeypatch.setattr(compiling.listener, "refusing", refusing)


def graph():
    ends = np.random.default_rng(0).integers(0, 30, (2, 2, 200))
    return cs.heterograph({("a", "r", "a"): tuple(ends[0]), ("a", "s", "b"): tuple(ends[1])})


def draw(g, fanouts=(2, 2), **options):
    sample = cs.uniform_neighbor_sample(
        g, {"a": [0, 1, 2]}, fanouts, fanout_per_type=True, random_state=7, **options
    )
    return sample.to_frame().to_numpy().tolist()


def backends_of(g):
    return [type(plan.backend) for plan in data_of(g).plans.values()]


@pytest.mark.parametrize("name", FIRST_USES)
def test_a_first_use_compiles_nothing_and_does_not_import_numba(name, tmp_path):
    code = f"{FIRST_USES[name]}\nimport sys\nassert 'numba' not in sys.modules"
    done = python("-c", code, NUMBA_CACHE_DIR=str(tmp_path), CUDA_VISIBLE_DEVICES="", **_DEFAULT)
    assert done.returncode == 0, done.stderr
    assert "type" in done.stdout or "training" in name
    assert list(tmp_path.iterdir()) == []


def test_the_cache_of_another_release_starts_no_compile(tmp_path):
    (tmp_path / "cpu_0").mkdir()
    (stale := tmp_path / "cpu_0" / "hops.run_hops_0-1.py311.nbi").touch()
    code = f"{FIRST_USES['demo']}\nimport sys\nassert 'numba' in sys.modules"
    done = python("-c", code, NUMBA_CACHE_DIR=str(tmp_path), CUDA_VISIBLE_DEVICES="", **_DEFAULT)
    assert done.returncode == 0, done.stderr
    assert list(tmp_path.rglob("*.nb?")) == [stale]


def test_the_suite_samples_with_the_kernels():
    assert type(backend_for(data_of(graph()).snapshot)) is CpuBackend


def test_a_plan_moves_on_when_the_budget_is_spent_and_keeps_its_bits(cold, monkeypatch):
    g = graph()
    first = draw(g)
    assert backends_of(g) == [AutomaticBackend]
    monkeypatch.setattr(automatic, "budget", 50_000)
    assert [draw(g) for _ in range(50)] == [first] * 50
    assert backends_of(g) == [CpuBackend]


def test_a_large_hop_compiles_at_once(cold):
    g = graph()
    sample = cs.uniform_neighbor_sample(g, {"a": [0]}, [2_000_000], random_state=7)
    assert len(sample.sources) == 2_000_000
    assert ("reference", "out") not in data_of(g).snapshot.cache
    assert backends_of(g) == [CpuBackend]


def test_a_large_graph_compiles_at_once(cold):
    g = cs.heterograph({("a", "r", "a"): ([0], [1])}, {"a": automatic.LARGEST_GRAPH})
    assert type(backend_for(data_of(g).snapshot)) is CpuBackend


def test_a_named_backend_is_obeyed(cold, monkeypatch):
    snapshot = data_of(graph()).snapshot
    assert type(backend_for(snapshot, "cpu")) is type(exact_backend(snapshot)) is CpuBackend
    monkeypatch.setattr(automatic, "budget", 0)
    assert type(backend_for(snapshot, "numpy")) is ReferenceBackend


def test_kernels_that_are_ready_are_used(by_default):
    right, g = draw(graph(), backend="cpu"), graph()
    assert draw(g) == right
    assert backends_of(g) == [CpuBackend]
    assert ("reference", "out") not in data_of(g).snapshot.cache


def test_walks_and_subgraphs_start_on_the_reference(cold):
    def results(g):
        walks = cs.sampling.random_walk(g, [0, 1], metapath=["r", "s"], random_state=7)[0]
        return walks.tolist(), g.subgraph({"a": [0, 1, 2, 3], "b": [1, 2]}).edgelist().to_dict()

    first = results(g := graph())
    assert all(("reference", way) in data_of(g).snapshot.cache for way in ("in", "out"))
    automatic.budget = 0
    assert results(graph()) == first


def test_a_sound_store_starts_on_the_reference(cold, tmp_path):
    graph().save(tmp_path / "g")
    assert draw(g := cs.load(tmp_path / "g")) == draw(graph(), backend="cpu")
    assert ("reference", "out") in data_of(g).snapshot.cache


@pytest.mark.parametrize("array", range(3))
def test_a_damaged_store_gives_its_error(cold, tmp_path, array):
    graph().save(tmp_path / "g")
    g = cs.load(tmp_path / "g")
    data_of(g).snapshot.saved_adjacency("out")[array][1:] = 2**30
    with pytest.raises(StoreError, match="out of range"):
        draw(g)


@pytest.mark.parametrize(
    ("is_terminal", "seconds", "module", "lines"),
    [
        (True, 0, "cugraph_sampling_kernels.cpu.hop.hops", 1),
        (False, 0, "cugraph_sampling_kernels.cpu.hop.hops", 0),
        (True, np.inf, "cugraph_sampling_kernels.cpu.hop.hops", 0),
        (True, 0, "a_users_module", 0),
    ],
)
def test_a_long_compile_is_announced_once_on_a_terminal(
    monkeypatch, is_terminal, seconds, module, lines
):
    monkeypatch.setattr(sys, "stderr", stderr := io.StringIO())
    monkeypatch.setattr(stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr(compiling, "LONG_SECONDS", seconds)
    listener, function = compiling.CompileListener(), SimpleNamespace(__module__=module)
    events = [
        SimpleNamespace(data={"dispatcher": SimpleNamespace(py_func=function)}) for _ in "abc"
    ]
    for event in events:
        listener.on_start(event)
    for event in reversed(events):
        listener.on_end(event)
    assert stderr.getvalue().count("\n") == lines
