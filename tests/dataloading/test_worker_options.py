"""The options that DGL's loader hands on to torch's."""

import random
import threading

import numpy as np
import pytest
import torch

import cugraph_sampling as cs
from cugraph_sampling.core import keys


def loader(**options):
    g, sampler = cs.graph(([0], [1]), num_nodes=40), cs.NeighborSampler([1], backend="numpy")
    return cs.DataLoader(g, range(40), sampler, batch_size=40, shuffle=True, **options)


def order(batches):
    return [seeds.tolist() for _, seeds, _ in batches]


@pytest.mark.parametrize("workers", [0, 1, 3])
def test_each_worker_is_initialized_once_an_epoch_on_its_own_thread(workers):
    calls = []
    batches = loader(
        num_workers=workers, worker_init_fn=lambda n: calls.append((n, threading.current_thread()))
    )
    assert len(order(batches) + order(batches)) == 2
    assert sorted(number for number, _ in calls) == sorted(2 * list(range(workers)))
    assert len({thread for _, thread in calls} - {threading.current_thread()}) == 2 * workers


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_worker_that_seeds_leaves_the_programs_draws_alone(device, monkeypatch):
    seeders = random.seed, np.random.seed, torch.manual_seed
    monkeypatch.setattr(keys, "_seeded", None)

    def run(init):
        for seed in seeders:
            seed(5)
        batches = loader(num_workers=2, worker_init_fn=init, device=device)
        return order(batches), order(batches), random.random(), np.random.rand(), torch.rand(1)

    assert run(lambda number: [seed(number) for seed in (*seeders, cs.seed)]) == run(None)


def test_an_initializers_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        order(loader(num_workers=2, worker_init_fn=lambda number: 1 / number))
    with pytest.raises(cs.SamplingError, match="must be a function"):
        loader(worker_init_fn=3)


def test_a_generator_fixes_the_batches():
    first, again, other = (
        order(loader(generator=torch.Generator().manual_seed(seed))) for seed in (0, 0, 1)
    )
    assert first == again != other
    with pytest.raises(cs.SamplingError, match="Give one"):
        loader(generator=torch.Generator(), random_state=0)
