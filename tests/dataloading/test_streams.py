"""A loader on a GPU: where its batches lie, and that no stream reads what another may change.

The emulated GPU fails a test at any such hazard. On hardware, the values are the check.
"""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import cugraph_sampling as cs
from cugraph_sampling.api.graph import data_of
from cugraph_sampling.engine.plan import backend_for
from tests.support.graphs import contents, skewed_graph

pytestmark = pytest.mark.gpu
IDS = {"a": range(96)}


def featured(device="cpu"):
    g = skewed_graph(nodes=200, edges=3000, types=3)
    g.ndata["x"] = {t: torch.arange(200.0)[:, None].repeat(1, 3) for t in g.ntypes}
    return g.to(device)


def loader(g, sampler=None, **options):
    sampler = sampler or cs.NeighborSampler([2, 3], prefetch_node_feats=["x"])
    return cs.DataLoader(g, IDS, sampler, batch_size=8, random_state=0, **options)


def total(batch):
    """Queues reads of a batch's features, ids and edges, and waits for none of them."""
    block = batch[2][0]
    return block.srcdata["x"]["a"].sum() + batch[0]["a"].sum() + block.edges(etype="r0")[0].sum()


def totals(batches):
    return [float(value) for value in list(map(total, batches))]


PLACES = {
    "on the GPU": ("cuda", {}),
    "moved there": ("cpu", {"device": "cuda"}),
    "pinned": ("cpu", {"use_uva": True, "gpu_cache": {"node": {"x": 20}}}),
}
anywhere = pytest.mark.parametrize(("home", "options"), PLACES.values(), ids=PLACES)


@anywhere
@pytest.mark.parametrize("workers", [1, 3])
def test_batches_lie_on_the_gpu_and_equal_the_cpus(home, options, workers):
    expected = [contents(blocks) for *_, blocks in loader(featured())]
    for inputs, outputs, blocks in loader(featured(home), num_workers=workers, **options):
        first = blocks[0]
        tensors = inputs["a"], outputs["a"], first.srcdata["x"]["b"], *first.edges(etype="r0")
        assert {tensor.device.type for tensor in tensors} == {"cuda"}
        assert first.srcdata["x"]["a"][:, 0].tolist() == inputs["a"].tolist()
        assert contents(blocks) == expected.pop(0)
    assert not expected


@anywhere
@pytest.mark.parametrize("alternate", [True, False])
def test_a_caller_that_looks_ahead_reads_its_own_batch(home, options, alternate):
    def one_late(batches):
        previous = next(batches)
        for batch in batches:
            yield previous
            previous = batch
        yield previous

    batches = loader(featured(home), use_alternate_streams=alternate, **options)
    with torch.cuda.stream(torch.cuda.Stream()):
        assert totals(one_late(iter(batches))) == totals(loader(featured()))


class OwnBatch:
    def __init__(self, rows):
        self.rows, self.itself = rows, self


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_a_batch_dropped_while_a_worker_samples_is_not_overwritten(library):
    begun, dropped = threading.Event(), threading.Event()

    class Sampler(cs.Sampler):
        def sample(self, g, ids):
            if (first := int(ids["a"][0])) == 8:
                begun.set()
                assert dropped.wait(60)
            if library == "torch":
                return OwnBatch([torch.full((4096,), first, device="cuda")])
            return OwnBatch([torch.from_dlpack(sys.modules["cupy"].full(4096, first))])

    batches = iter(loader(featured("cuda"), Sampler(), prefetch_factor=1))
    batch = next(batches)
    assert begun.wait(60)
    sums = [batch.rows.pop().sum()]
    dropped.set()
    sums += [batch.rows[0].sum() for batch in batches]
    assert list(map(int, sums)) == [4096 * first for first in range(0, 96, 8)]


def test_workers_wait_for_a_feature_that_the_caller_is_still_computing():
    g, assigned = featured("cuda"), threading.Event()

    class Sampler(cs.NeighborSampler):
        def sample(self, g, ids):
            assert int(ids["a"][0]) != 8 or assigned.wait(60)
            return ids if int(ids["a"][0]) <= 8 else super().sample(g, ids)

    batches = iter(loader(g, Sampler([1], prefetch_node_feats=["x"]), prefetch_factor=1))
    next(batches)
    g.nodes["a"].data["x"] = g.nodes["a"].data["x"] * 0 + 7
    assigned.set()
    assert {float(x) for *_, (b,) in list(batches)[1:] for x in b.srcdata["x"]["a"][:, 0]} == {7}


def test_workers_use_streams_of_their_own_and_keep_them_across_epochs():
    class Sampler(cs.Sampler):
        def sample(self, g, ids):
            cupy = sys.modules["cupy"]
            return torch.cuda.current_stream().cuda_stream, cupy.cuda.get_current_stream().ptr

    batches = loader(featured("cuda"), Sampler())
    ((of_torch, of_cupy),) = {*batches, *batches}
    assert of_torch == of_cupy != torch.cuda.current_stream().cuda_stream


def test_no_column_of_a_batch_comes_back_to_the_host(emulated):
    batches = cs.DataLoader(
        featured("cuda"),
        {"a": range(200)},
        cs.NeighborSampler([9, 9], prefetch_node_feats=["x"]),
        batch_size=100,
    )
    list(batches)
    emulated.clear()
    assert min(batch[2][0].num_edges() for batch in batches) > 1000
    assert emulated.values_read < 200  # offsets and counts


def on_two_streams(first, second):
    """Calls each on a stream of its own, with no wait between them."""

    def run(call):
        stream = sys.modules["cupy"].cuda.Stream(non_blocking=True)
        with stream, torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            return call()

    with ThreadPoolExecutor(1) as pool:
        return list(pool.map(run, (first, second)))[1]


def test_an_upload_that_threads_share_is_finished_first():
    g = featured()

    def sample(seeds, backend="cuda"):
        return cs.NeighborSampler([2], random_state=0, backend=backend).sample(g, seeds)[2]

    def upload_only():
        backend_for(data_of(g).snapshot, "cuda")

    assert on_two_streams(upload_only, lambda: contents(sample(IDS))) == contents(
        sample(IDS, "cpu")
    )


def test_an_inherited_feature_that_threads_share_is_finished_first():
    part = featured("cuda").subgraph({"a": [5, 3]})
    torch.cuda.synchronize()
    rows = on_two_streams(lambda: part.nodes["a"].data["x"], lambda: part.ndata["x"]["a"].tolist())
    assert rows == [[5] * 3, [3] * 3]


def test_results_may_be_read_on_a_torch_stream_of_ones_own():
    def batches(g):
        sampler = cs.NeighborSampler([2, 3], random_state=0)
        return (sampler.sample(g, IDS) for _ in range(4))

    g = featured("cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        assert totals(batches(g)) == totals(batches(featured()))
