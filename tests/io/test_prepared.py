from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import cugraph_sampling as cs
from cugraph_sampling.engine.backends.cpu.backend import CpuBackend
from cugraph_sampling.io.store.arrays import StoredText
from cugraph_sampling.planning import edge_values
from cugraph_sampling_kernels.cpu import tables as kernels
from tests.support.graphs import contents, edges_of
from tests.support.tables import MODES, built, in_every_mode, orders, random_edges, shop

VERSION_2 = Path(__file__).parents[1] / "fixtures" / "store-2"
SAMPLERS = [cs.NeighborSampler([1], **options) for options in MODES.values()]
SAMPLERS += [cs.as_edge_prediction_sampler(cs.LaborSampler([1]), exclude="self")]


@pytest.fixture
def g():
    frame = random_edges(np.random.default_rng(0), 300, 30, 3)
    return built(frame.assign(source=frame.source.map("é{}".format)))


@pytest.fixture
def nothing_is_built(monkeypatch):
    def forbid():
        for name in "sort_edges", "update_runs":
            monkeypatch.setattr(CpuBackend, name, lambda *_: pytest.fail("a table was built"))
        monkeypatch.setattr(kernels, "mark_repeats", lambda *_: pytest.fail("repeats were built"))
        monkeypatch.setattr(edge_values, "edge_ticks", None)
        monkeypatch.setattr(StoredText, "checked", None)

    return forbid


def test_a_prepared_store_builds_nothing_and_gives_the_same_bits(g, tmp_path, nothing_is_built):
    g.save(tmp_path, prepare=SAMPLERS)
    expected, labels = in_every_mode(g), g.node_labels()[::-1]
    nothing_is_built()
    loaded = cs.load(tmp_path, verify=True)
    assert in_every_mode(loaded) == expected
    assert loaded.node_labels(positions=loaded.node_ids(labels)).tolist() == labels.tolist()


def test_a_copy_of_a_prepared_graph_builds_nothing(g, tmp_path, nothing_is_built):
    g.save(tmp_path, prepare=SAMPLERS)
    expected = in_every_mode(g)
    nothing_is_built()
    assert in_every_mode(cs.load(tmp_path).clone()) == expected
    assert in_every_mode(cs.load(tmp_path).to("cpu")) == expected


def test_saving_again_builds_nothing(g, tmp_path, monkeypatch):
    g.save(tmp_path, prepare=SAMPLERS)
    expected = in_every_mode(g)
    for name in "sort_edges", "update_runs":
        monkeypatch.setattr(CpuBackend, name, lambda *_: pytest.fail("a table was built"))
    cs.load(tmp_path).save(tmp_path)
    assert in_every_mode(cs.load(tmp_path)) == expected


def test_an_unknown_key_is_named(g, tmp_path):
    g.save(tmp_path, prepare=[])
    for key in "", "é", "ü", "\ud800", 7:
        with pytest.raises(cs.SamplingError, match=r"Unknown node .* in row 1"):
            cs.load(tmp_path).node_ids([g.node_labels()[0], key])


@pytest.mark.gpu
def test_a_gpu_prepares_a_store_and_samples_from_one(g, tmp_path):
    g.to("cuda").save(tmp_path, prepare=SAMPLERS)
    assert (
        in_every_mode(cs.load(tmp_path))
        == in_every_mode(cs.load(tmp_path), "cuda")
        == in_every_mode(g)
    )


def test_changed_features_overrule_the_prepared_tables(g, tmp_path):
    g.save(tmp_path, prepare=SAMPLERS)
    for graph in g, (loaded := cs.load(tmp_path)):
        graph.edges[0].data["w"][:50] = 9
        graph.edges[1].data["t"] = torch.arange(graph.num_edges(1)).flip(0)
    assert in_every_mode(loaded) == in_every_mode(g)
    assert in_every_mode(cs.load(tmp_path)) != in_every_mode(g)


@pytest.mark.filterwarnings("error")
def test_a_store_stays_prepared_when_it_grows(g, tmp_path, nothing_is_built):
    g.save(tmp_path, prepare=SAMPLERS)
    more = random_edges(np.random.default_rng(1), 20, 40, 4)
    cs.load(tmp_path).append(more).save(tmp_path)
    expected = in_every_mode(g.append(more), "numpy")
    nothing_is_built()
    assert in_every_mode(cs.load(tmp_path)) == expected


@pytest.mark.parametrize("name", ["entries", "alias", "run_stops", "positions", "repeats"])
def test_a_damaged_table_is_reported(g, tmp_path, large_files, name):
    g.save(tmp_path, prepare=SAMPLERS)
    for path in tmp_path.glob(f"*/prepared-*-{name}.npy"):
        np.load(path, "r+")[:] = 2**30
    with pytest.raises(cs.SamplingError, match="damaged"):
        in_every_mode(cs.load(tmp_path))


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        ([cs.NeighborSampler([1], time="when")], "'when'"),
        (True, "list of samplers"),
        ("t", "list of samplers"),
    ],
)
def test_a_bad_sampler_leaves_the_old_store(g, tmp_path, prepare, message):
    shop().save(tmp_path)
    with pytest.raises(cs.SamplingError, match=message):
        g.save(tmp_path, prepare=prepare)
    assert cs.load(tmp_path, verify=True).num_nodes() == 7


def test_a_version_2_store_opens_whole(nothing_is_built, monkeypatch):
    """It holds `shop()`, prepared for this sampler."""
    sampler, seeds = cs.NeighborSampler([-1, -1], time="time"), {"order": [0, 3]}
    expected = contents(sampler.sample(shop(), seeds)[2])
    more = {"order": orders()[:1].assign(id=5, at=pd.Timestamp("2025", tz="UTC"))}
    assert edges_of(cs.load(VERSION_2).append(more), "buyer")[-1] == (4, 1)
    nothing_is_built()
    g = cs.load(VERSION_2, verify=True)
    assert contents(sampler.sample(g, seeds)[2]) == expected
    assert g.node_ids(["bo", "zoe"], "customer").tolist() == [2, 0]
    assert g.nodes["order"].data["total"].tolist() == [1.5, 2.5, 3.5, 4.5]
