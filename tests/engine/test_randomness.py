import pickle

import pytest

import cugraph_sampling as cs
from cugraph_sampling.core.keys import word
from tests.support.graphs import contents, rows_of, stars

G, HUB = stars(1000, hubs=3), {"hub": [0]}


def main_call(seeds=HUB, **options):
    return rows_of(cs.uniform_neighbor_sample(G, seeds, [8], edge_dir="in", **options))


def three_calls(sampler):
    return [contents(sampler.sample(G, HUB)[2]) for _ in range(3)]


def test_the_generator_is_splitmix64():
    # The first outputs of the published algorithm for seed 0.
    assert [word(0, i) for i in range(2)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_a_function_given_a_state_is_pure():
    assert main_call(random_state=1) == main_call(random_state=1)
    assert len({str(main_call(random_state=state)) for state in (0, 1, 2**64, 2**64 + 1)}) == 4


def test_a_nodes_draw_does_not_depend_on_the_other_seeds():
    assert main_call({"hub": [2, 0]}, random_state=1)[8:] == main_call(random_state=1)


def test_a_sampler_advances_and_repeats():
    first = three_calls(cs.NeighborSampler([8], random_state=1))
    assert first[0] != first[1] != first[2]
    assert three_calls(cs.NeighborSampler([8], random_state=1)) == first


def test_a_pickled_sampler_goes_on_where_it_was():
    sampler = cs.NeighborSampler([8], random_state=1)
    sampler.sample(G, HUB)
    assert three_calls(pickle.loads(pickle.dumps(sampler))) == three_calls(sampler)


@pytest.mark.parametrize("call", [main_call, lambda: three_calls(cs.NeighborSampler([8]))])
def test_calls_without_a_state_follow_seed(call):
    cs.seed(4)
    first, second = call(), call()
    cs.seed(4)
    assert first != second
    assert (call(), call()) == (first, second)
