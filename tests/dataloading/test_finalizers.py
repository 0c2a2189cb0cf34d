"""A loader that is dropped in the middle of an epoch makes nobody wait, and leaves no thread."""

import gc
import threading

import cugraph_sampling as cs
from tests.support.processes import python

G = cs.graph(([1, 2], [0, 0]))


class Ids(cs.Sampler):
    def sample(self, g, ids):
        return ids.tolist()


def unfinished(num_workers):
    next(batches := iter(cs.DataLoader(G, [0] * 9, Ids(), num_workers=num_workers)))
    return batches


def test_dropping_waits_for_no_batch_and_cancels_those_not_begun():
    sampled, begun, release = [], threading.Event(), threading.Event()

    class Slow(cs.Sampler):
        def sample(self, g, ids):
            if ids.item():
                begun.set()
                release.wait(60)
            sampled.append(ids.item())

    before = set(threading.enumerate())
    batches = iter(cs.DataLoader(G, [0, 1, 2], Slow(), num_workers=1))
    next(batches)
    assert begun.wait(60)
    (worker,) = set(threading.enumerate()) - before
    del batches
    assert sampled == [0]
    release.set()
    worker.join(60)
    assert (sampled, worker.is_alive()) == ([0, 1], False)


def test_a_script_that_holds_an_unfinished_epoch_exits():
    done = python(
        "-c",
        "import cugraph_sampling as cs\n"
        "g, sampler = cs.graph(([1], [0])), cs.NeighborSampler([1], backend='numpy')\n"
        "batches = iter(cs.DataLoader(g, [0] * 99, sampler, num_workers=2))\n"
        "next(batches)",
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_trainers_in_cycles_leave_no_thread():
    class Trainer:
        def __init__(self):
            self.batches, self.hook = unfinished(2), self.step

        def step(self):
            return next(self.batches)

    before = set(threading.enumerate())
    assert all(Trainer().hook() == [0] for _ in range(300))
    gc.collect()
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
    assert set(threading.enumerate()) <= before
