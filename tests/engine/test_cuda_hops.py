"""How a hop on a GPU orders its runs, sizes its arrays and checks its seeds."""

import numpy as np
import pytest
import torch

import cugraph_sampling as cs
from tests.support.gpu_work import leave_free
from tests.support.graphs import contents, edges_of, rows_of, skewed_graph, stars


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
def test_a_batch_waits_once_for_any_number_of_types(work, hops):
    costs, sampler = set(), cs.NeighborSampler([1] * hops)
    for g in (ring(2).to("cuda"), ring(1024).to("cuda")):
        costs.add(cost(work, lambda g=g: sampler.sample(g, [0])))
    ((launches, waits, operations),) = costs
    assert launches <= 10 * hops
    assert waits == operations == 1


@pytest.mark.parametrize("sorts", [False, True], ids=["tiles", "sort"])
def test_runs_are_ordered_alike_by_tiles_and_by_a_sort(emulated, monkeypatch, sorts):
    """The batches of a group meet within tiles, and have several each."""
    from cugraph_sampling.engine.backends.cuda import drawing

    if sorts:
        monkeypatch.setattr(drawing, "FEW_CELLS", -(1 << 40))
    g, seeds = skewed_graph(nodes=200, edges=3000, types=5), {"a": range(120), "b": range(90)}

    def epoch(graph, backend):
        sampler = cs.NeighborSampler([2, 3], backend=backend)
        loader = cs.DataLoader(graph, seeds, sampler, batch_size=45, shuffle=True, random_state=0)
        return [contents(blocks) for *_, blocks in loader]

    on_gpu, expected = g.to("cuda"), epoch(g, "numpy")
    assert epoch(on_gpu, None) == expected
    emulated.clear()
    epoch(on_gpu, None)
    assert ("argsort" in emulated.operations) == sorts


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


def gpu_seeds(seeds, dtype=torch.int64):
    return {name: torch.tensor(ids, dtype=dtype).to("cuda") for name, ids in seeds.items()}


@pytest.mark.parametrize("dtype", [torch.int64, torch.int32])
@pytest.mark.parametrize(
    "seeds",
    [{"b": [*range(90)], "a": [*range(150)]}, {"a": [0, *range(150), 0], "b": []}, {"a": []}],
    ids=["distinct", "repeats", "none"],
)
def test_seeds_on_the_gpu_stay_there(emulated, seeds, dtype):
    g = skewed_graph(nodes=200, edges=3000, types=3)

    def sample(graph, given, backend=None):
        return cs.NeighborSampler([2], random_state=0, backend=backend).sample(graph, given)[2]

    there, expected = g.to("cuda"), contents(sample(g, seeds, "numpy"))
    assert contents(sample(there, gpu_seeds(seeds, dtype), "numpy")) == expected
    sample(there, given := gpu_seeds(seeds, dtype))
    emulated.clear()
    blocks = sample(there, given)
    assert emulated.values_read < 90  # two flags, the counts and the offsets
    assert ("argsort" in emulated.operations) == (seeds["a"].count(0) > 1)
    given["a"][:] = 1
    assert contents(blocks) == expected
    one_hop = (
        cs.sampling.sample_neighbors(there, x, 2, random_state=0) for x in (seeds, gpu_seeds(seeds))
    )
    from_host, from_gpu = ([edges_of(hop, t) for t in g.canonical_etypes] for hop in one_hop)
    assert from_gpu == from_host


@pytest.mark.parametrize("bad", [-1, 200, 2**62])
def test_a_bad_seed_on_the_gpu_is_named(cuda, bad):
    g = skewed_graph(nodes=200, edges=3000, types=3).to(cuda)
    with pytest.raises(ValueError, match=f"Invalid 'a' node {bad} in row 1"):
        cs.NeighborSampler([2]).sample(g, gpu_seeds({"a": [0, bad], "b": [0]}))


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
    g, fanouts = cs.heterograph(edges).to("cuda"), [{"many": 1, "few": -1}]
    cs.NeighborSampler([1]).sample(g, {"hub": [0]})  # builds the adjacency
    work.clear()
    cs.NeighborSampler(fanouts).sample(g, {"hub": [0]})
    assert work.read_backs == 2
    assert work.device_bytes < 100_000  # the bound would take 8 MB for each column


def test_only_the_true_size_is_refused(cuda, monkeypatch):
    g = stars(40, types=2).to("cuda")
    g.edata["t"] = dict.fromkeys(g.canonical_etypes, np.arange(40))
    sampler = cs.NeighborSampler([-1], time="t")
    expected = contents(sampler.sample(g, {"hub": [0]}, seed_time=1)[2])
    leave_free(monkeypatch, 1000)
    assert contents(sampler.sample(g, {"hub": [0]}, seed_time=1)[2]) == expected
    with pytest.raises(MemoryError, match="A hop of 80 edges"):
        sampler.sample(g, {"hub": [0]}, seed_time=99)
