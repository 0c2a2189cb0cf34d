import contextlib
import gc
import json
import threading
import weakref
from itertools import count, islice

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.model_selection import StratifiedKFold
from torch.utils.data import BatchSampler, RandomSampler, Subset, random_split

import cugraph_sampling as cs
from tests.support.graphs import contents

G = cs.graph(np.random.default_rng(0).integers(0, 50, (2, 2000)))
IDS = np.arange(10, 40)
LABELS = IDS % 3


class Watched:
    """A user's sampler, which needs no base class. It calls `before` with each batch's seeds."""

    def __init__(self, before):
        self.before, self.threads = before, []

    def sample(self, g, indices):
        self.threads.append(threading.current_thread())
        self.before(indices.tolist())
        return cs.NeighborSampler([2]).sample(g, indices)

    def running(self):
        return [thread for thread in self.threads if thread.is_alive()]


class HandWritten(cs.BlockSampler):
    """As DGL's guide builds one."""

    def sample_blocks(self, g, seed_nodes, exclude_eids=None):
        outputs, blocks = seed_nodes, []
        for fanout in (2, 2):
            frontier = g.sample_neighbors(seed_nodes, fanout)
            blocks.insert(0, cs.to_block(frontier, seed_nodes))
            blocks[0].edata[cs.EID] = frontier.edata[cs.EID]
            seed_nodes = blocks[0].srcdata[cs.NID]
        return seed_nodes, outputs, blocks


def loader(sampler=None, **options):
    if "batch_sampler" not in options:
        options = {"batch_size": 4, "shuffle": True} | options
    return cs.DataLoader(G, IDS, sampler or cs.NeighborSampler([2, 2]), **options)


def epoch(batches):
    return [contents(blocks) for _, _, blocks in batches]


def seed_batches(indices=IDS, **options):
    """Each batch's seeds, once its block is seen to hold exactly their edges."""
    found, destinations = [], G.edges()[1]
    for _, seeds, (block,) in cs.DataLoader(G, indices, cs.NeighborSampler([-1]), **options):
        wanted = torch.isin(destinations, seeds).nonzero().flatten()
        assert sorted(block.edata[cs.EID].tolist()) == wanted.tolist()
        found.append(seeds.tolist())
    return found


@pytest.mark.parametrize("sampler", [cs.NeighborSampler([2, 2]), HandWritten()])
def test_threads_and_workers_do_not_change_the_batches(threads, sampler):
    runs = []
    for thread_count, worker_count in ((1, 0), (2, 0), (1, 2), (2, 1)):
        threads(thread_count)
        runs.append(epoch(loader(sampler, random_state=1, num_workers=worker_count)))
    assert len(runs[0]) == 8
    assert runs[1:] == runs[:-1]


@pytest.mark.parametrize(
    "make",
    [
        lambda: loader(random_state=1),
        lambda: loader(random_state=1, shuffle=False),
        lambda: loader(cs.NeighborSampler([2], random_state=1), num_workers=2),
        lambda: cs.seed(1) or loader(),
    ],
)
def test_epochs_differ_and_a_rerun_repeats_them(make):
    first, again, jumped = make(), make(), make()
    epochs = [epoch(first), epoch(first)]
    assert epochs[0] != epochs[1]
    assert [epoch(again), epoch(again)] == epochs
    jumped.set_epoch(1)
    assert epoch(jumped) == epochs[1]


def test_batches_cover_the_ids_once():
    assert seed_batches(range(5), batch_size=2) == [[0, 1], [2, 3], [4]]
    assert seed_batches(range(5), batch_size=2, drop_last=True) == [[0, 1], [2, 3]]
    assert (len(loader()), len(loader(drop_last=True)), seed_batches([])) == (8, 7, [])
    (shuffled,) = seed_batches(batch_size=99, shuffle=True, random_state=0)
    assert shuffled != sorted(shuffled) == IDS.tolist()


def test_seeds_of_several_types_share_batches():
    g = cs.heterograph({("a", "to", "b"): ([0, 1, 2], [5, 6, 7])})
    batches = cs.DataLoader(g, {"b": [5, 6, 7], "a": [1, 2]}, cs.NeighborSampler([1]), batch_size=2)
    assert [{t: ids.tolist() for t, ids in b[1].items() if len(ids)} for b in batches] == [
        {"b": [5, 6]},
        {"b": [7], "a": [1]},
        {"a": [2]},
    ]


@pytest.mark.parametrize(
    "indices",
    [
        Subset(torch.tensor([9, 3, 7, 5]), [1, 3]),
        Subset(Subset([9, 3, 7, 5], [3, 2, 1]), [2, 0]),
        Subset(range(3, 9), torch.tensor([0, 2])),
        list(torch.tensor([3, 5])),
        torch.isin(torch.arange(50), torch.tensor([3, 5])),
        pd.Series(np.isin(np.arange(50), [3, 5])),
        pd.Index([3, 5]),
        torch.tensor([3, 5], dtype=torch.int32),
    ],
    ids=lambda indices: type(indices).__name__,
)
def test_every_kind_of_index_gives_the_ids_that_it_selects(indices):
    ((_, seeds, _),) = cs.DataLoader(G, indices, cs.NeighborSampler([1]), batch_size=9)
    assert seeds.tolist() == [3, 5]


def test_random_split_gives_its_items():
    part, _ = random_split(torch.tensor(IDS), [0.5, 0.5])
    assert seed_batches(part, batch_size=99) == [[int(item) for item in part]]


class Folds:
    def __iter__(self):
        return (test for _, test in StratifiedKFold(5).split(LABELS, LABELS))

    def __len__(self):
        return 2  # wrong, as in the snippets that people copy


@pytest.mark.parametrize("num_workers", [0, 2])
def test_a_splitters_arrays_are_positions_into_the_ids(num_workers):
    expected = [IDS[fold].tolist() for fold in Folds()]
    assert seed_batches(batch_sampler=Folds(), num_workers=num_workers) == expected


class Endless:
    def __iter__(self):
        return ([number % 30] for number in count())


@pytest.mark.parametrize("num_workers", [0, 2])
@pytest.mark.parametrize(
    ("batching", "repeats"),
    [
        (dict, True),
        (lambda: {"batch_sampler": cs.StratifiedBatchSampler(LABELS, 4)}, True),
        (lambda: {"batch_sampler": cs.WeightedBatchSampler(IDS, 4, random_state=2)}, True),
        (lambda: {"batch_sampler": BatchSampler(RandomSampler(IDS), 4, False)}, False),
        (lambda: {"batch_sampler": Endless()}, True),
    ],
)
def test_a_saved_state_resumes_with_the_same_batches(num_workers, batching, repeats):
    cs.seed(0)
    first, second, third = (loader(num_workers=num_workers, **batching()) for _ in range(3))
    epoch(islice(first, 20))
    running = iter(first)
    epoch(islice(running, 3))
    state = json.loads(json.dumps(first.state_dict()))
    rest = epoch(islice(running, 9))
    assert len(rest) >= 5

    second.load_state_dict(state)
    assert second.state_dict() == state
    assert epoch(islice(second, 2)) == rest[:2]
    third.load_state_dict(second.state_dict())
    assert epoch(islice(third, 7)) == rest[2:]
    assert (epoch(islice(third, 3)) == epoch(islice(first, 3))) == repeats


def test_a_state_saved_after_an_epoch_starts_the_next():
    first, second = loader(), loader()
    epoch(first)
    second.load_state_dict(first.state_dict())
    assert epoch(second) == epoch(first) != []


def test_a_state_after_leaving_at_the_last_batch_or_setting_the_epoch_starts_that_epoch():
    for taken, epoch_number in ((8, None), (2, 1)):
        first, second = loader(), loader()
        epoch(islice(first, taken))
        if epoch_number:
            first.set_epoch(epoch_number)
        second.load_state_dict(first.state_dict())
        assert epoch(second) == epoch(first) != []


def test_a_subclass_written_for_dgl_runs():
    class Own(cs.NeighborSampler):
        def sample_blocks(self, g, seeds, exclude_eids):
            assert (self.fanouts, self.edge_dir, exclude_eids) == ([-1], "in", None)
            return seeds, seeds, [cs.to_block(cs.in_subgraph(g, seeds), seeds)]

    _, seeds, (block,) = next(iter(loader(Own([-1]), worker_init_fn=None)))
    assert block.in_degrees().tolist() == G.in_degrees(seeds).tolist()


def test_a_workers_error_reaches_the_caller_in_order():
    sampler, seen = Watched(lambda seeds: 1 / (seeds[0] - 13)), []
    with pytest.raises(ZeroDivisionError):
        seen.extend(seeds.item() for _, seeds, _ in cs.DataLoader(G, IDS, sampler, num_workers=2))
    assert (seen, sampler.running()) == ([10, 11, 12], [])


@pytest.mark.parametrize("interrupt", [False, True])
def test_leaving_early_leaves_nothing_running_and_little_sampled(interrupt):
    sampled, before = [], set(threading.enumerate())
    sampler = Watched(sampled.extend)
    with contextlib.suppress(KeyboardInterrupt):
        for _, seeds, _ in cs.DataLoader(G, IDS, sampler, num_workers=2, prefetch_factor=3):
            assert seeds.tolist() == [10]
            assert sampler.running()
            if interrupt:
                raise KeyboardInterrupt
            break
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
    assert sampler.running() == []
    assert set(threading.enumerate()) <= before
    assert len(sampled) <= 1 + 2 * 3


def test_a_loader_lets_go_of_a_graph_that_was_replaced():
    g = cs.graph(([1, 2], [0, 0]))
    g.ndata["x"] = x = torch.ones(3)
    old, batches = weakref.ref(x), cs.DataLoader(g, [0], cs.NeighborSampler([2]))
    batches.graph = g = cs.graph(([2, 1], [0, 0]))
    del x
    assert len(list(batches)) == 1
    gc.collect()
    assert old() is None


def test_sampling_overlaps_the_callers_work():
    third, seen = threading.Event(), []
    sampler = Watched(lambda seeds: seeds == [12] and third.set())
    for _, seeds, _ in cs.DataLoader(G, IDS, sampler, use_prefetch_thread=True):
        assert third.wait(60)
        seen += seeds.tolist()
    assert seen == IDS.tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cs.DataLoader(G, [50], cs.NeighborSampler([1])), "seed 50 in row 0.*0 to 49"),
        (lambda: cs.DataLoader(G, [True], cs.NeighborSampler([1])), "mask has 1 entries"),
        (lambda: cs.DataLoader(G, {"z": [0]}, cs.NeighborSampler([1])), "Unknown node type 'z'"),
        (lambda: cs.DataLoader(G, IDS, [10, 5]), "method sample"),
        (lambda: cs.DataLoader(G, IDS, cs.NeighborSampler), "method sample"),
        (lambda: loader(Watched(print), seed_time=1), "does not take seed_time="),
        (lambda: loader().load_state_dict({"version": 1}), "incomplete"),
        (lambda: loader(batch_size=0), "batch_size"),
        (lambda: loader(shufle=True), "no option shufle="),
        (lambda: loader(batch_sampler=[[0]], shuffle=True), "leave out"),
        (lambda: loader(batch_sampler=StratifiedKFold()), "splitter.split"),
        (lambda: loader(batch_sampler=cs.StratifiedBatchSampler([0, 1], 1)), r"labels\[ids\]"),
        (lambda: seed_batches(batch_sampler=[[30]]), "30 in row 0.*0 to 29"),
        (lambda: seed_batches(batch_sampler=range(3)), "BatchSampler"),
        (lambda: seed_batches(batch_sampler=StratifiedKFold().split(IDS, LABELS)), "train, test"),
        (lambda: [list(one) for one in [loader(batch_sampler=iter([[0]]))] * 2], "used up"),
        (lambda: loader().load_state_dict(loader(batch_size=5).state_dict()), "batch_size=5"),
        (lambda: loader().load_state_dict({"version": 2}), "version 2"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(cs.SamplingError, match=message):
        call()
