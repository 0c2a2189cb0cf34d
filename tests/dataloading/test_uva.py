"""`use_uva` and `gpu_cache` change where the bytes lie, and nothing else."""

import gc
import sys
import threading

import numpy as np
import pytest
import torch

import cugraph_sampling as cs
from tests.support.graphs import contents, drug_frame, graph_g, graph_h, skewed_graph

CACHE = {"node": {"x": 3}}


def featured(x=None):
    g = graph_g()
    g.ndata["x"] = torch.arange(12.0).view(6, 2) if x is None else x
    return g


def batches(g, ids, sampler=None, **options):
    sampler = sampler or cs.NeighborSampler([0])
    return cs.DataLoader(g, ids, sampler, random_state=0, use_prefetch_thread=False, **options)


def rows(batch):
    return batch[-1][0].srcdata["x"].tolist()


def large_graph():
    g = skewed_graph(nodes=50_000, edges=200_000, types=2)
    g.ndata["x"] = {t: torch.rand(50_000, 3).bfloat16() for t in g.ntypes}
    g.edata["w"] = {t: torch.arange(100_000) % 7 for t in g.canonical_etypes}
    return g


class Pooled(cs.Sampler):
    def sample(self, g, ids):
        return cs.to_blocks(cs.uniform_neighbor_sample(g, ids, [2], edge_dir="in"))


@pytest.mark.parametrize(
    ("sampler", "ids", "options"),
    [
        (cs.NeighborSampler([1, 2]), {"a": [1, 9, 1]}, {}),
        (cs.NeighborSampler([2], prob="w", time="w"), {"a": [1, 9]}, {"seed_time": 4}),
        (cs.as_edge_prediction_sampler(cs.NeighborSampler([2]), "self"), {"r1": [5]}, {}),
        (Pooled(), {"a": [3]}, {}),
    ],
    ids=["uniform", "weights and times", "links", "pooled"],
)
@pytest.mark.parametrize("stored", [False, True], ids=["built", "stored"])
def test_batches_are_the_same_and_the_graph_is_not_uploaded(
    work, tmp_path, stored, sampler, ids, options
):
    def described(loader):
        blocks = [batch if isinstance(batch, list) else batch[-1] for batch in loader]
        features = [
            (block.srcnodes["a"].data["x"].tolist(), block.edges["r1"].data["w"].tolist())
            for block, *_ in blocks
        ]
        return list(map(contents, blocks)), features

    g = large_graph()
    expected = described(batches(g, ids, sampler, **options))
    if stored:
        g.save(tmp_path / "store")
        g = cs.load(tmp_path / "store")
    cache = {"node": {("a", "x"): 16}, "edge": {"w": 4}}
    work.clear()
    assert described(batches(g, ids, sampler, use_uva=True, gpu_cache=cache, **options)) == expected
    launched = {kernel.body.__name__ for kernel, _ in work.launches}
    assert "copy_rows" in launched
    assert launched & {"gather", "gather_and_claim"}
    assert work.device_bytes < g.num_nodes()
    g.to("cuda")
    assert work.device_bytes > 8 * g.num_edges()


def test_the_cache_keeps_the_most_used_rows(cuda):
    """Writes through NumPy are not seen within an epoch, which shows where a row came from."""
    x = torch.zeros(40, 1)
    g = cs.graph(([], []), num_nodes=40)
    g.ndata["x"] = x
    # Rows 38 and 39 come late, to a full cache, and then in every other batch.
    ids = [[0, 1, 2, 3], *([cold, *[38, 39] * (cold % 2)] for cold in range(4, 16))]
    ids.append([38, 39, 15, 20])
    cut = np.split(np.arange(sum(map(len, ids))), np.cumsum(list(map(len, ids)))[:-1])
    ids = [node for batch in ids for node in batch]
    loader = batches(g, ids, batch_sampler=cut, device=cuda, gpu_cache={"node": {"x": 4}})
    for number, batch in enumerate(loader, 1):
        if number == len(cut):
            x.numpy()[:] = 1
        last = rows(batch)
    assert last == [[0], [0], [1], [1]]
    assert rows(next(iter(loader))) == [[1]] * 4


@pytest.mark.parametrize("options", [{"use_uva": True}, {"device": "cuda", "gpu_cache": CACHE}])
def test_writes_and_assignments_are_seen_by_the_next_batch(cuda, options):
    g = featured()
    loader = iter(batches(g, [1] * 5, **options))
    assert rows(next(loader)) == rows(next(loader)) == [[2, 3]]
    g.ndata["x"][1] = 7
    assert rows(next(loader)) == [[7, 7]]
    g.ndata["x"].data = torch.ones(6, 2)
    assert rows(next(loader)) == [[1, 1]]
    g.ndata["x"] = torch.arange(6, dtype=torch.int8)
    assert rows(next(loader)) == [1]


def test_cached_rows_are_gathered_once_the_blocks_are_on_the_gpu(work):
    class Sampler(cs.NeighborSampler):
        def sample(self, g, ids):
            result = super().sample(g, ids)
            assert not work.launches
            return result

    sampler = Sampler([0], prefetch_node_feats=["x"])
    (batch,) = batches(featured(), [1], sampler, device="cuda", gpu_cache=CACHE)
    assert len(work.launches) == 3
    assert rows(batch) == [[2, 3]]


def test_a_feature_is_pinned_once(cuda, monkeypatch):
    runtime, sizes = sys.modules["cupy"].cuda.runtime, []
    register = runtime.hostRegister
    monkeypatch.setattr(runtime, "hostRegister", lambda *a: (sizes.append(a[1]), register(*a)))
    g = cs.from_edgelist(drug_frame().assign(w=range(9)), edge_type="type", edge_attrs=["w"])
    sampler = cs.NeighborSampler([-1], prefetch_edge_feats=["w"])
    loader = iter(batches(g, [6] * 3, sampler, use_uva=True))
    next(loader)
    sizes.clear()
    assert [blocks[0].edges[2].data["w"].tolist() for *_, blocks in loader] == [[6], [6]]
    assert not sizes


def test_learnable_features_get_their_gradients(cuda):
    g = featured(x := torch.nn.Parameter(torch.ones(6, 2)))
    for *_, blocks in batches(g, [1, 1], use_uva=True, gpu_cache=CACHE):
        blocks[0].srcdata["x"].sum().backward()
    assert x.grad[:, 0].tolist() == [0, 2, 0, 0, 0, 0]


def test_inherited_read_only_and_text_features(cuda, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(6.0))
    g = featured(np.load(tmp_path / "x.npy", mmap_mode="r"))
    g.ndata["name"] = np.array(list("abcdef"))
    (batch,) = batches(g.subgraph([4, 2]), [1, 0], batch_size=2, use_uva=True, gpu_cache=CACHE)
    assert (rows(batch), batch[2][0].srcdata["name"].tolist()) == ([2, 4], ["c", "e"])


def test_changed_ids_change_no_feature(cuda):
    ((inputs, _, blocks),) = batches(featured(), [1], use_uva=True, gpu_cache=CACHE)
    inputs[0] = blocks[0].srcdata[cs.NID][0] = 6
    assert blocks[0].srcdata["x"].tolist() == [[2, 3]]


def test_memory_is_unpinned_with_its_last_user_but_not_in_a_finalizer(cuda, monkeypatch):
    runtime, unpinned, threads = sys.modules["cupy"].cuda.runtime, threading.Event(), []
    unregister = runtime.hostUnregister

    def watched(address):
        unregister(address)
        if address == g.ndata["x"].data_ptr():
            threads.append(threading.current_thread())
            unpinned.set()

    g, attributes = featured(), sys.modules["cupy"].cuda.runtime.pointerGetAttributes
    loaders = [batches(g, [1], use_uva=True) for _ in range(2)]
    assert [rows(batch) for loader in loaders for batch in loader] == [[[2, 3]]] * 2
    monkeypatch.setattr(runtime, "hostUnregister", watched)
    while loaders:
        assert attributes(g.ndata["x"].data_ptr()).type == 1
        loaders.pop()
        gc.collect()
    assert unpinned.wait(60)
    assert threading.current_thread() not in threads
    assert attributes(g.ndata["x"].data_ptr()).type == 0


def test_memory_that_cannot_be_pinned_is_copied_or_left_to_the_cpu(cuda, monkeypatch):
    runtime = sys.modules["cupy"].cuda.runtime
    register = runtime.hostRegister

    def whole_pages_only(address, size, flags):
        if address % 4096:
            raise runtime.CUDARuntimeError(1)
        register(address, size, flags)

    monkeypatch.setattr(runtime, "hostRegister", whole_pages_only)
    g = featured(torch.arange(7.0)[1:])
    (batch,) = batches(g, [1], cs.NeighborSampler([-1]), use_uva=True)
    with pytest.warns(UserWarning, match="The CPU will gather the node feature 'x'"):
        assert rows(batch) == [2, 1, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"use_uva": True, "device": "cpu"}, "use_uva needs a GPU"),
        ({"gpu_cache": CACHE, "device": None}, "gpu_cache needs a GPU"),
        ({"gpu_cache": {"x": 3}}, "takes a dict such as"),
        ({"gpu_cache": {"nodes": {"x": 3}}}, "key of gpu_cache"),
        ({"gpu_cache": {"node": {"y": 3}}}, "Unknown node feature 'y'"),
        ({"gpu_cache": {"node": {("item", "x"): 3}}}, "Unknown node feature 'x'"),
        ({"gpu_cache": {"node": {"x": -1}}}, "cache size of 'x'"),
        ({"gpu_cache": CACHE}, "cannot see writes to the node feature 'x'.*NumPy"),
    ],
)
def test_bad_options_are_refused(cuda, options, message):
    g = graph_h()
    g.nodes["user"].data["x"] = np.zeros(3)
    with pytest.raises(cs.SamplingError, match=message):
        batches(g, {"item": [0]}, **{"device": "cuda"} | options)


def test_a_graph_on_the_gpu_needs_no_uva(cuda):
    with pytest.raises(ValueError, match="the graph is on cuda:0"):
        batches(graph_g().to(cuda), [0], use_uva=True)
