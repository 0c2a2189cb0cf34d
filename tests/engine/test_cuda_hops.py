"""What a batch costs on a GPU, and how its arrays are sized."""

from collections import Counter

import numpy as np
import pytest

import cugraph_sampling as cs
from tests.support.gpu_work import leave_free
from tests.support.graphs import contents, rows_of, stars


def ring(types):
    """Every hop has runs of every type."""
    edges = [0, 1, 2, 1, 2, 0], [1, 2, 0, 0, 1, 2]
    return cs.heterograph({("n", t, "n"): edges for t in range(types)})


def cost(log, call):
    call()
    log.clear()
    call()
    return len(log.launches), log.read_backs, len(log.operations)


@pytest.mark.parametrize("hops", [1, 3])
def test_a_batch_waits_once_per_hop_for_any_number_of_types(work, hops):
    costs, sampler = set(), cs.NeighborSampler([1] * hops)
    for g in (ring(2).to("cuda"), ring(12).to("cuda")):
        costs.add(cost(work, lambda g=g: sampler.sample(g, [0])))
    ((launches, waits, calls),) = costs
    assert (launches, waits) == (8 * hops - 1, hops)
    assert calls <= 13 * hops + 3


def test_the_device_operations_of_a_batch_are_those_of_the_manual(emulated):
    g, sampler = ring(3).to("cuda"), cs.NeighborSampler([1, 1])
    assert cost(emulated, lambda: sampler.sample(g, [0]))[0] == 15
    counted = {"upload": 10, "cumsum": 8, "zeros": 2, "full": 2, "argsort": 2, "take": 2}
    assert Counter(emulated.operations) == counted | {"concatenate": 1, "download": 2}


@pytest.mark.parametrize(
    "call",
    [
        lambda g: cs.NeighborSampler([-1, -1]).sample(g, [0, 0]),
        lambda g: cs.NeighborSampler([1, 1], prob="x").sample(g, [0], {0: [1]}),
        lambda g: cs.NeighborSampler([1, 1], time="x").sample(g, [0], seed_time=9),
        lambda g: cs.uniform_neighbor_sample(g, [0], [2, 2]),
        lambda g: cs.uniform_neighbor_sample(g, [0], [2, 2], deduplicate_sources=True),
    ],
    ids=["repeats", "weights", "times", "pooled", "distinct"],
)
def test_every_mode_waits_once_per_hop(work, call):
    g = ring(2).to("cuda")
    g.edata["x"] = dict.fromkeys(g.canonical_etypes, np.arange(1, 7))
    assert cost(work, lambda: call(g))[1] == 2


def test_a_node_with_many_types_gets_a_thread_for_each(cuda, monkeypatch):
    from cugraph_sampling_kernels.cuda.runtime import Kernel

    launch, threads = Kernel.launch, {}

    def counted(kernel, stream, count, *args):
        threads[kernel.body.__name__] = count
        launch(kernel, stream, count, *args)

    monkeypatch.setattr(Kernel, "launch", counted)
    g = stars(2, types=300)
    on_gpu, on_cpu = (
        cs.uniform_neighbor_sample(
            g, {"hub": [0]}, [1], edge_dir="in", fanout_per_type=True, random_state=0, backend=name
        )
        for name in (cuda, "cpu")
    )
    assert rows_of(on_gpu) == rows_of(on_cpu)
    assert min(threads[name] for name in ("list_items", "pick_uniform", "gather")) == 300


def test_a_loose_bound_is_counted_instead_of_allocated(work):
    leaves = np.zeros(1 << 20 | 1, np.int64)
    edges = {("leaf", "many", "hub"): (leaves, leaves), ("leaf", "few", "hub"): ([0], [0])}
    g, sampler = cs.heterograph(edges).to("cuda"), cs.NeighborSampler([{"many": 1, "few": -1}])
    assert cost(work, lambda: sampler.sample(g, {"hub": [0]}))[1] == 2
    assert work.device_bytes < 10_000


def test_only_the_true_size_is_refused(cuda, monkeypatch):
    g = stars(40, types=2).to("cuda")
    g.edata["t"] = dict.fromkeys(g.canonical_etypes, np.arange(40))
    sampler = cs.NeighborSampler([-1], time="t")
    expected = contents(sampler.sample(g, {"hub": [0]}, seed_time=1)[2])
    leave_free(monkeypatch, 1000)
    assert contents(sampler.sample(g, {"hub": [0]}, seed_time=1)[2]) == expected
    with pytest.raises(MemoryError, match="A hop of 80 edges"):
        sampler.sample(g, {"hub": [0]}, seed_time=99)
