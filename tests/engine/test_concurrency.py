import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cugraph_sampling as cs
from cugraph_sampling.engine.backends.scratch import scratch
from tests.support.graphs import contents, skewed_graph


def batch(g, state, backend="cpu"):
    sampler = cs.NeighborSampler([4, 8], random_state=state, backend=backend)
    return contents(sampler.sample(g, {"a": np.arange(state, 300)})[2])


def test_eight_threads_share_a_fresh_graph(fast, threads):
    threads(2)
    g = skewed_graph()
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda state: batch(g, state, fast), range(24)))
    assert together == [batch(g, state) for state in range(24)]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_process_samples_the_same(threads, method):
    threads(2)
    g = skewed_graph()
    expected = batch(g, 1)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(batch, (g, 1)).get(timeout=200) == expected


def test_graphs_and_blocks_survive_pickling():
    g = skewed_graph()
    blocks = cs.NeighborSampler([2]).sample(g, {"a": [0]})[2]
    assert contents(pickle.loads(pickle.dumps(blocks))) == contents(blocks)
    assert batch(pickle.loads(pickle.dumps(g)), 0) == batch(g, 0)


def test_the_relabel_table_starts_afresh_before_it_overflows():
    g = skewed_graph()
    expected = batch(g, 0)
    for room in (10, 3000, 7000):  # runs out in the first hop, in the second, or after
        scratch._ceiling = 2**32 - room
        assert batch(g, 0) == batch(g, 0) == expected
