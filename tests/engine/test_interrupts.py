"""Long work returns to Python often, since only there is Ctrl-C seen."""

import numpy as np
import pytest

import cugraph_sampling as cs
from cugraph_sampling.core import threads as core_threads
from cugraph_sampling.engine.backends.cpu import hops as caller
from cugraph_sampling_kernels.cpu.hop import hops
from cugraph_sampling_kernels.cpu.hop.job import DONE, PAUSED


@pytest.fixture
def statuses(monkeypatch):
    """List what the hop kernel returns to the calling thread."""
    returned, code = [], caller.machine_code("labor", np.dtype(np.int32), np.dtype(np.uint32))
    cs.LaborSampler([1]).sample(cs.graph(([0], [0])), [0])
    compiled = code.run

    def watched(job, role, budget):
        status = compiled(job, role, budget)
        if role != hops.HELPER:
            returned.append(status)
        return status

    monkeypatch.setattr(code, "run", watched)
    return returned


@pytest.mark.parametrize("fanout", [2, 500], ids=["alone", "with helpers"])
def test_a_long_hop_pauses_and_draws_the_same(statuses, threads, fanout):
    threads(2)
    leaves = np.arange(1, 100_001)
    g, seeds = cs.graph((leaves, np.zeros_like(leaves))), np.zeros(400, int)

    def sample(seeds, backend):
        sampler = cs.LaborSampler([fanout], random_state=0, backend=backend)
        return sampler.sample(g, seeds)[2][0].edata[cs.EID].tolist()

    # LABOR gives every copy of a seed the same neighbors.
    assert sample(seeds, "cpu") == sample(seeds[:1], "numpy") * len(seeds)
    assert statuses.count(PAUSED) >= 2
    assert statuses[-1] == DONE


def test_one_thread_takes_long_work_in_shares(threads):
    threads(1)
    shares = []
    core_threads.in_shares(shares.append, 1000, most_threads=1280)
    assert shares == [slice(start, start + 100) for start in range(0, 1000, 100)]


def test_no_share_starts_after_an_interrupt(threads, monkeypatch):
    threads(2)
    started = []

    def one_after_the_other(function, parts):
        with pytest.raises(KeyboardInterrupt):
            function(0)
        function(1)

    def interrupted(share):
        started.append(share)
        raise KeyboardInterrupt

    monkeypatch.setattr(core_threads, "in_parallel", one_after_the_other)
    core_threads.in_shares(interrupted, 1000, most_threads=2)
    assert len(started) == 1
