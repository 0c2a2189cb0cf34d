"""Dropping something runs no Python code, so it cannot wait, take a lock or swallow Ctrl-C."""

import gc
import sys
import threading

import pytest

import cugraph_sampling as cs
from cugraph_sampling.core import memory

G = cs.graph(([1, 2], [0, 0]))


class Ids(cs.Sampler):
    def sample(self, g, ids):
        return ids.tolist()


def unfinished(num_workers):
    next(batches := iter(cs.DataLoader(G, [0] * 9, Ids(), num_workers=num_workers)))
    return batches


@pytest.mark.parametrize(
    "make", [lambda: unfinished(0), lambda: unfinished(2), lambda: memory.empty(10**6)]
)
def test_dropping_runs_no_line_of_python(make):
    held, lines, tracer = [make()], [], sys.gettrace()

    def trace(frame, event, _):
        if event == "line":
            lines.append(frame.f_code.co_qualname)
        return trace

    gc.disable()
    sys.settrace(trace)
    held.clear()
    sys.settrace(tracer)
    gc.enable()
    assert lines == []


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
