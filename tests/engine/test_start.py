"""Small work starts on the reference, and moves on to the kernels."""

import io
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import cugraph_sampling as cs
from benchmarks.startup import FIRST_USES
from cugraph_sampling.core.errors import StoreError
from cugraph_sampling.engine.backends import automatic, compiling
from cugraph_sampling.engine.backends.reference.backend import ReferenceBackend
from tests.support.processes import python

_DEFAULT = {automatic.ALWAYS_COMPILE: "0"}


@pytest.fixture
def on_reference(monkeypatch):
    """Makes the choice that users get in a new process, and lists the reference's steps."""
    monkeypatch.delenv(automatic.ALWAYS_COMPILE, raising=False)
    monkeypatch.setattr(automatic, "steps_left", 50)
    steps, start = [], ReferenceBackend.__init__
    monkeypatch.setattr(ReferenceBackend, "__init__", lambda *args: steps.append(start(*args)))
    return steps


def graph():
    ends = np.random.default_rng(0).integers(0, 30, (2, 2, 200))
    return cs.heterograph({("a", "r", "a"): tuple(ends[0]), ("a", "s", "b"): tuple(ends[1])})


def draw(g, fanouts=(2, 2), **options):
    sample = cs.uniform_neighbor_sample(
        g, {"a": [0, 1, 2]}, fanouts, fanout_per_type=True, random_state=7, **options
    )
    return sample.to_frame().to_numpy().tolist()


@pytest.mark.parametrize("name", FIRST_USES)
def test_a_first_use_compiles_nothing_and_does_not_import_numba(name, tmp_path):
    code = f"{FIRST_USES[name]}\nimport sys\nassert 'numba' not in sys.modules"
    done = python("-c", code, NUMBA_CACHE_DIR=str(tmp_path), CUDA_VISIBLE_DEVICES="", **_DEFAULT)
    assert done.returncode == 0, done.stderr
    assert "type" in done.stdout or "training" in name
    assert list(tmp_path.iterdir()) == []


def test_the_first_steps_are_the_references_and_later_ones_keep_their_bits(on_reference):
    g = graph()
    first = draw(g)
    assert on_reference
    assert [draw(g) for _ in range(60)] == [first] * 60
    assert len(on_reference) <= 50


def test_a_large_hop_compiles_at_once(on_reference):
    sample = cs.uniform_neighbor_sample(graph(), {"a": [0]}, [2_000_000], random_state=7)
    assert (len(sample.sources), on_reference) == (2_000_000, [])


def test_a_large_graph_compiles_at_once(on_reference):
    draw(cs.heterograph({("a", "r", "a"): ([0], [1])}, {"a": automatic.LARGEST_GRAPH}))
    assert not on_reference


def test_a_named_backend_is_obeyed(on_reference, monkeypatch):
    draw(graph(), backend="cpu")
    assert not on_reference
    monkeypatch.setenv(automatic.ALWAYS_COMPILE, "1")
    draw(graph())
    assert not on_reference
    draw(graph(), backend="numpy")
    assert on_reference


def test_walks_and_subgraphs_start_on_the_reference(on_reference, monkeypatch):
    def results(g):
        walks = cs.sampling.random_walk(g, [0, 1], metapath=["r", "s"], random_state=7)[0]
        return walks.tolist(), g.subgraph({"a": [0, 1, 2, 3], "b": [1, 2]}).edgelist().to_dict()

    first = results(graph())
    assert len(on_reference) >= 2
    monkeypatch.setenv(automatic.ALWAYS_COMPILE, "1")
    assert results(graph()) == first


def test_a_store_starts_on_the_reference(on_reference, tmp_path):
    graph().save(tmp_path / "g")
    assert draw(cs.load(tmp_path / "g")) == draw(graph(), backend="cpu")
    assert on_reference


def test_the_reference_reports_a_damaged_edge_list(on_reference, tmp_path):
    graph().save(tmp_path / "g")
    (path,) = (tmp_path / "g").rglob("sources.npy")
    np.load(path, mmap_mode="r+")[1:] = 2**30
    with pytest.raises(StoreError):
        draw(cs.load(tmp_path / "g"))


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
