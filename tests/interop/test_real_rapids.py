"""Our calls to RAPIDS, and our stand-ins for it, fit the real packages' names and signatures.

The packages import without a GPU, though none of their calls can run. `make test-container` runs
this file in the image, which has them.
"""

import dataclasses
import importlib
import inspect
import re
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from cugraph_sampling.interop import cugraph as drop_in
from cugraph_sampling.interop.cugraph.batches import Keywords
from tests.support import cudf_stand_in

cudf, cugraph, pylibcugraph, rmm = (
    pytest.importorskip(name, reason=f"{name} is absent; `make test-container` runs these tests")
    for name in ("cudf", "cugraph", "pylibcugraph", "rmm")
)


def public_members(cls):
    return [name for name in dir(cls) if not name.startswith("_")]


def parameters(function):
    """Return the names that may be given by position, in order, and every name's default."""
    own = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [p for p in own if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return [p.name for p in named if p.kind != p.KEYWORD_ONLY], {p.name: p.default for p in named}


def assert_starts_with(longer, shorter):
    assert longer[: len(shorter)] == shorter


@pytest.mark.parametrize("kind", ["DataFrame", "Series", "Index"])
def test_the_cudf_stand_in_has_only_what_cudf_has(kind):
    ours, real = getattr(cudf_stand_in, kind), getattr(cudf, kind)
    for name in ["__init__", *sorted(set(public_members(ours)) - {"plain_dtype"})]:
        member, real_member = getattr(ours, name), getattr(real, name)
        assert callable(member) == callable(real_member), name
        if callable(member):
            assert_starts_with(parameters(real_member)[0], parameters(member)[0])


@pytest.mark.parametrize("kind", cudf_stand_in.ANSWERED_BY_PANDAS)
def test_cudf_takes_the_calls_that_pandas_answers_for_it(kind):
    for name, form in cudf_stand_in.ANSWERED_BY_PANDAS[kind].items():
        member = getattr(getattr(cudf, kind), name)
        assert callable(member) == (form is not None), name
        if form is not None:
            arguments = ["self", *range(form.positional)]
            inspect.signature(member).bind(*arguments, **dict.fromkeys(form.keywords))


def test_the_cudf_stand_in_is_of_this_release_and_has_its_names(monkeypatch):
    stand_in = cudf_stand_in.install(monkeypatch)
    assert stand_in.__version__.split(".")[:2] == cudf.__version__.split(".")[:2]
    assert set(public_members(stand_in)) <= set(dir(cudf))


def real_member(kind, name):
    """cuGraph's graph passes on what it lacks to an implementation, which loading edges makes."""
    from cugraph.structure.graph_implementation import simpleGraphImpl

    graph = getattr(cugraph, kind)()
    graph._Impl = simpleGraphImpl(graph.graph_properties)
    return getattr(graph, name)


def assert_takes_every_call(ours, real, more_defaults=None):
    (order, defaults), (real_order, real_defaults) = parameters(ours), parameters(real)
    assert_starts_with(order, real_order)
    assert real_defaults.items() <= (defaults | (more_defaults or {})).items()


@pytest.mark.parametrize("kind", ["Graph", "MultiGraph"])
@pytest.mark.parametrize("name", ["__init__", *public_members(drop_in.Graph)])
def test_the_drop_ins_graph_takes_what_cugraphs_takes(kind, name):
    """This covers `from_cugraph` too, which is tested on the drop-in's graph."""
    ours, real = getattr(getattr(drop_in, kind)(), name), real_member(kind, name)
    assert callable(ours) == callable(real)
    if callable(ours):
        assert_takes_every_call(ours, real)


@pytest.mark.parametrize("name", ["homogeneous_neighbor_sample", "heterogeneous_neighbor_sample"])
def test_the_drop_ins_call_takes_what_cugraphs_takes(name):
    """cuGraph has dropped `uniform_neighbor_sample`, which the drop-in keeps for older scripts."""
    options = dataclasses.asdict(Keywords())
    assert_takes_every_call(getattr(drop_in, name), getattr(cugraph, name), options)


@pytest.mark.parametrize("column", ["src", "dst", "weight", "edge_ids", "edge_type_ids"])
def test_cugraph_writes_the_columns_that_from_cugraph_reads(column):
    assert f'df["{column}"] =' in inspect.getsource(real_member("Graph", "decompress_to_edgelist"))


def cython_source(thing):
    return (
        Path(sys.modules[thing.__module__].__file__).with_suffix("").with_suffix(".pyx").read_text()
    )


def cython_signature(thing):
    """A Cython class shows no signature, so it is read from the source that the wheel holds."""
    start = f"def {thing.__name__}"
    if inspect.isclass(thing):
        start = f"class {thing.__name__}\\b.*?def __cinit__"
    listed = re.search(rf"(?s){start}\((.*?)\):", cython_source(thing))[1]
    untyped = re.sub(r"\w+ +(?=\w)", "", listed).removeprefix("self,")
    return inspect.signature(eval(f"lambda {' '.join(untyped.split())}: None"))


@pytest.mark.parametrize("typed", [False, True])
def test_the_benchmarks_calls_fit_pylibcugraph_and_rmm(monkeypatch, typed):
    import cupy
    import torch

    called = []

    def checked(real):
        def call(*arguments, **keywords):
            cython_signature(real).bind(*arguments, **keywords)
            called.append(real.__name__)
            return dict.fromkeys(re.findall(r"'(\w+)': cupy_", cython_source(real)), (0, 1))

        return call

    sample = f"{'heterogeneous' if typed else 'homogeneous'}_uniform_neighbor_sample"
    expected = ["ResourceHandle", "GraphProperties", "SGGraph", sample]
    for name in expected:
        monkeypatch.setattr(pylibcugraph, name, checked(getattr(pylibcugraph, name)))
    monkeypatch.setattr(rmm, "reinitialize", mock.create_autospec(rmm.reinitialize))
    monkeypatch.setattr(cupy, "asarray", np.asarray)
    monkeypatch.delitem(sys.modules, "benchmarks.systems.cugraph", raising=False)
    system = importlib.import_module("benchmarks.systems.cugraph")
    monkeypatch.setattr(system, "finished", lambda result, device: result)
    edges = {("a", "to", "a"): (np.array([0]), np.array([1]))}
    work = SimpleNamespace(counts={"a": 2}, edges=edges, typed=typed, fanouts=[2], seed_type="a")

    contender = system.neighbors(work)
    columns = contender.run(contender.prepare(torch.tensor([1])))

    assert called == expected
    assert contender.count(columns) == 2
    rmm.reinitialize.assert_called_once()
