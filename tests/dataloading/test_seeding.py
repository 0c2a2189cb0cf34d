"""Which seed a loader or a worker follows, and which epoch a state describes."""

import json

import pytest
import torch

import cugraph_sampling as cs
from cugraph_sampling.core import keys as streams

G = cs.graph((range(1000), [0] * 1000))


def drawn(sampler):
    return tuple(sampler.sample(G, [0])[0].tolist())


def loader(**options):
    return cs.DataLoader(G, [0] * 4, cs.NeighborSampler([5]), **options)


def epoch(batches):
    return [inputs.tolist() for inputs, _, _ in batches]


@pytest.fixture(autouse=True)
def _unseeded(monkeypatch):
    monkeypatch.setattr(streams, "_seeded", False)
    monkeypatch.setattr(streams, "_torch_seed", None)


def test_a_seed_reaches_a_loader_that_exists():
    old, fixed = loader(), loader(random_state=1)
    cs.seed(0)
    new = loader()
    expected = [epoch(new), epoch(new)]
    for _ in range(2):
        cs.seed(0)
        assert [epoch(old), epoch(old)] == expected
    assert epoch(fixed) == epoch(loader(random_state=1))


def test_repeating_a_seed_leaves_each_loader_its_own_draws():
    cs.seed(3)
    first, second = loader(), loader()
    cs.seed(3)
    first_again, second_again = loader(), loader()
    assert epoch(second) == epoch(second_again) != epoch(first) == epoch(first_again)


def test_torchs_seed_is_followed_until_ours_is_set():
    def run(seed):
        state = torch.manual_seed(seed).get_state()
        result = epoch(batches), drawn(cs.NeighborSampler([5]))
        assert torch.get_rng_state().equal(state)
        return result

    batches = loader()
    first = run(0)
    assert run(1) != first == run(0)
    cs.seed(0)
    first = run(2)
    cs.seed(0)
    assert run(3) == first


@pytest.mark.parametrize("state", [None, 1])
def test_torchs_workers_differ_and_a_rerun_repeats_them(state):
    def run():
        cs.seed(0)
        sampler = cs.NeighborSampler([5], random_state=state, backend="numpy")
        batches = torch.utils.data.DataLoader(
            range(2),
            num_workers=2,
            collate_fn=lambda _: drawn(sampler),
            multiprocessing_context="fork",
        )
        return [*batches, *batches, drawn(sampler)]

    first = run()
    assert len(set(first)) == 5
    assert run() == first


@pytest.mark.parametrize("steps_after", [0, 1])
@pytest.mark.parametrize("num_workers", [0, 2])
def test_a_state_describes_the_epoch_that_goes_on_after_a_peek(steps_after, num_workers):
    first, second = loader(num_workers=num_workers), loader()
    running = iter(first)
    next(running)
    next(iter(first))
    for _ in range(steps_after):
        next(running)
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    rest = epoch(running)
    assert len(rest) == 3 - steps_after
    assert [epoch(second), epoch(second)] == [rest, epoch(first)]


def test_a_loaded_state_outranks_a_seed_set_before_it_is_resumed():
    first, second = loader(), loader()
    next(running := iter(first))
    second.load_state_dict(first.state_dict())
    cs.seed(9)
    assert epoch(second) == epoch(running)
