"""Faults that the emulated GPU must catch, or its passes would mean nothing."""

import re

import cupy
import numpy as np
import pytest

import cugraph_sampling as cs
from cugraph_sampling_kernels.cuda import (
    expand,
    features,
    holes,
    long_runs,
    pairs,
    relabel,
    runs,
    scan,
    seeds,
)
from cugraph_sampling_kernels.cuda.frames import Frame
from cugraph_sampling_kernels.cuda.runtime import Kernel, cuda
from tests.kernels.test_cuda_compiles import all_kernels
from tests.support.emulated_gpu import compiler, launcher, memory, streams
from tests.support.graphs import contents, stars

pytestmark = pytest.mark.usefixtures("emulated")
ATOMIC = re.compile(
    r"(%\S+) = (?:atomicrmw (\w+)|cmpxchg) ptr (\S+), (i\d+) ([^ ,]+)(?:, i\d+ (\S+))?.*"
)


def as_plain_store(match):
    """The same steps as the atomic, with a gap between its load and its store."""
    result, operation, address, kind, value, replacement = match.groups()
    if operation:
        new = {
            "add": f"add {kind} {result}, {value}",
            "min": f"select i1 %less, {kind} {value}, {kind} {result}",
            "xchg": f"add {kind} {value}, 0",
        }[operation]
        return f"""{result} = load {kind}, ptr {address}
  %less = icmp slt {kind} {value}, {result}
  %new = {new}
  store {kind} %new, ptr {address}"""
    return f"""%old = load {kind}, ptr {address}
  %same = icmp eq {kind} %old, {value}
  %new = select i1 %same, {kind} {replacement}, {kind} %old
  store {kind} %new, ptr {address}
  %half = insertvalue {{ {kind}, i1 }} poison, {kind} %old, 0
  {result} = insertvalue {{ {kind}, i1 }} %half, i1 %same, 1"""


def crowded_graph():
    """Many runs share the counters, and many edges reach the same and neighboring table slots."""
    rng = np.random.default_rng(0)
    edges = {("n", t, "n"): (rng.integers(0, 80, 16), rng.integers(0, 24, 16)) for t in "abcdefgh"}
    return cs.heterograph(edges, {"n": 80})


def sampling_is_right():
    g = crowded_graph()
    raced, expected = (
        contents(cs.NeighborSampler([-1, 0], backend=backend).sample(g, range(24))[2])
        for backend in ("cuda", "numpy")
    )
    return raced == expected


def numbering_is_right():
    """Blocks that are made from a finished sample are numbered apart from the draw."""
    g, options = crowded_graph(), {"edge_dir": "in", "random_state": 0}
    raced, expected = (
        contents(cs.to_blocks(cs.uniform_neighbor_sample(x, range(24), [-1], **options, **how)))
        for x, how in ((g.to("cuda"), {}), (g, {"backend": "numpy"}))
    )
    return raced == expected


def a_shared_run_is_right():
    g = stars(long_runs.LONG_RUN + 1)
    raced, expected = (
        contents(cs.LaborSampler([99], random_state=0, backend=backend).sample(g, {"hub": [0]})[2])
        for backend in ("cuda", "numpy")
    )
    return raced == expected


def a_repeated_seed_is_found():
    ids, firsts, keys, found = map(cupy.asarray, ([3, 3], [0, 9], [0] * 8, [0, 0]))
    frame = Frame(seeds.SeedCheck(ids, firsts, keys, found), cupy.asarray)
    seeds.check_seeds.launch(0, 2, frame, cupy.asarray([0, 2]))
    return found.tolist() == [0, 1]


def each_hole_is_listed_once():
    """The edges share one bucket, and one of them is named twice."""
    edges, positions, cells = [3, 3, 1, 2], list(range(8)), ([0] * n for n in (16, 2, 1, 4, 4))
    job = holes.Holes(cupy.asarray(edges), cupy.asarray(positions), 3, *map(cupy.asarray, cells))
    holes.list_holes.launch(0, len(edges), Frame(job, cupy.asarray))
    listed, links, link = [], job.links.tolist(), job.heads.tolist()[0]
    while link > 0 and len(listed) < len(edges):
        listed.append(edges[link - 1])
        link = links[link - 1]
    return job.hole_index.tolist() == [0, 3] and sorted(listed) == [1, 2, 3]


def a_repeated_pair_is_searched_once():
    """The graph has one edge, from node 0 to itself, and is asked for it twice."""
    index, searches = ([0], [0], [0], [1]), ([0, 1], [0], [0], [0], [0, 1])
    slots = [0] * 8, [0, 0], [0, 0], [0, 0]
    job = pairs.Finding(*map(cupy.asarray, index + searches), 1, *map(cupy.asarray, slots))
    asked = pairs.Asked(*map(cupy.asarray, ([0, 0], [0, 0], [0, 2])), 0)
    pairs.find_ranges.launch(0, 2, Frame(job, cupy.asarray), Frame(asked, cupy.asarray))
    return sorted(job.ends.tolist()) == [0, 1]


def cache_counts_are_right():
    """Sixteen slots of eight uses each, and one cell of misses, which all rows share."""
    on_gpu = cupy.asarray
    cache = features.RowCache(
        on_gpu(np.zeros((16, 1), np.int32)),
        *map(on_gpu, ([*range(14), -1, -1], [0] * 16, [0] * 16, [0] * 4)),
    )
    source = on_gpu(np.arange(64, dtype=np.int32)[:, None])

    def gather(number, ids):
        out, found = cupy.empty((len(ids), 1), np.int32), cupy.empty(len(ids), np.int64)
        job = features.Gather(source, on_gpu(ids), out, on_gpu([0]), cache, found, number)
        for kernel in (features.look_up, features.admit):
            kernel.launch(0, len(ids), Frame(job, on_gpu))
        return sorted(features.MISS - 1 - slot for slot in found.tolist() if slot < features.MISS)

    hits_and_misses = gather(1, [*range(14)] * 2 + [20, 22, 21, 23]), cache.hits.tolist()
    if hits_and_misses != ([14, 15], [2] * 14 + [0, 0]) or cache.misses.tolist() != [1] * 4:
        return False
    # Rows 40 and 43 have been missed often. Each evicts a row of cell 1, which gets its hits.
    cache.ids[:2], cache.hits[2:], cache.misses[:] = on_gpu([5, 9]), 50, on_gpu([9, 0, 0, 9])
    return gather(2, [40, 40, 43, 43]) == [0, 1] and cache.misses.tolist() == [11, 4, 0, 11]


RACED = {
    runs.count_picks: sampling_is_right,
    runs.list_items: sampling_is_right,
    expand.gather_and_claim: sampling_is_right,
    expand.PICK["labor"]: a_shared_run_is_right,
    relabel.claim: numbering_is_right,
    seeds.check_seeds: a_repeated_seed_is_found,
    holes.list_holes: each_hole_is_listed_once,
    pairs.find_ranges: a_repeated_pair_is_searched_once,
    features.look_up: cache_counts_are_right,
    features.admit: cache_counts_are_right,
}


def test_the_kernels_with_atomics_are_those_raced_here():
    def has_atomics(function, seen):
        names = set(function.__code__.co_names) - seen
        helpers = [function.__globals__.get(name) for name in names]
        helpers += [cell.cell_contents for cell in function.__closure__ or ()]
        helpers = [helper for helper in helpers if hasattr(helper, "__code__")]
        return "atomic" in names or any(has_atomics(helper, seen | names) for helper in helpers)

    # The scan uses atomics to make its words visible in order, which the emulator does anyway.
    with_atomics = {kernel for kernel in all_kernels() if has_atomics(kernel.body, set())}
    assert with_atomics == {*RACED, scan.scan}


@pytest.mark.parametrize("kernel", RACED, ids=lambda kernel: kernel.body.__name__)
def test_a_plain_store_in_place_of_each_atomic_is_caught(kernel, monkeypatch):
    host_ir, found = compiler.host_ir, []

    def in_lockstep(*arguments):
        with launcher.lockstep():
            Kernel.launch(kernel, *arguments)

    monkeypatch.setitem(vars(kernel), "launch", in_lockstep)

    def passes(mutated):
        def with_a_fault(body, signature):
            text = host_ir(body, signature)
            if body is not kernel.body:
                return text
            found[:] = ATOMIC.finditer(text)
            if mutated is None:
                return text
            match = found[mutated]
            return text[: match.start()] + as_plain_store(match) + text[match.end() :]

        monkeypatch.setattr(compiler, "host_ir", with_a_fault)
        monkeypatch.setattr(kernel, "_compiled", {})
        try:
            return RACED[kernel]()
        except memory.OutOfBounds:
            return False

    assert passes(None)
    assert found
    assert [match[0] for number, match in enumerate(list(found)) if passes(number)] == []


@Kernel
def write_by_address(count, out):
    if cuda.grid(1) == 0:
        out[count - 2] = 1


@Kernel
def copy_by_frame(count, frame):
    if cuda.grid(1) == 0:
        frame[0].ids[0] = frame[0].offsets[count]


@pytest.mark.parametrize("outside", [-1, 4])
def test_a_write_just_outside_an_array_is_caught(outside):
    write_by_address.launch(0, 3 + 2, cupy.empty(4, np.int64))
    with pytest.raises(memory.OutOfBounds, match="write_by_address wrote outside"):
        write_by_address.launch(0, outside + 2, cupy.empty(4, np.int64))


def test_a_read_just_outside_a_slice_is_caught():
    cells = cupy.empty(9, np.int64)
    frame = Frame(relabel.NodeColumns(cells, cells, cells[:4]), cupy.asarray)
    copy_by_frame.launch(0, 3, frame)
    with pytest.raises(memory.OutOfBounds):
        copy_by_frame.launch(0, 4, frame)


@pytest.mark.parametrize("kernel_writes", [True, False], ids=["a kernel", "CuPy"])
def test_a_missing_wait_between_two_streams_is_caught(kernel_writes):
    writer, cells = cupy.cuda.Stream(non_blocking=True), cupy.empty(4, np.int64)
    with writer:
        write_by_address.launch(writer.ptr, 2, cells) if kernel_writes else cells.set(np.arange(4))
    with pytest.raises(streams.StreamHazard, match="did not wait"):
        cells.get()
    cupy.cuda.Stream.null.wait_event(writer.record())
    assert cells.get()[1] == (0x5555555555555555 if kernel_writes else 1)


def test_a_worker_that_does_not_finish_its_batch_is_caught(monkeypatch):
    import torch

    g = cs.graph(([1], [0]))
    g.ndata["x"] = torch.ones(2)
    sampler = cs.NeighborSampler([1], prefetch_node_feats=["x"])
    loader = cs.DataLoader(g.to("cuda"), [0], sampler)
    assert [blocks[0].srcdata["x"].tolist() for *_, blocks in loader] == [[1, 1]]
    external = torch.cuda.ExternalStream

    def never_waited_for(*arguments):
        vars(stream := external(*arguments))["synchronize"] = lambda: None
        return stream

    monkeypatch.setattr(torch.cuda, "ExternalStream", never_waited_for)
    with pytest.raises(streams.StreamHazard):
        next(iter(loader))[2][0].srcdata["x"].tolist()


def test_memory_that_is_reused_while_another_stream_reads_it_is_caught():
    maker = cupy.cuda.Stream(non_blocking=True)
    with maker:
        cells = cupy.arange(4)
    maker.synchronize()
    cells.sum()
    del cells
    with maker, pytest.raises(streams.StreamHazard, match="reused"):
        cupy.arange(4)


def test_a_kernel_of_cupy_that_writes_what_another_stream_reads_is_caught():
    cells, other = cupy.arange(4), cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.Stream.null.synchronize()
    with other:
        doubled = cells * 2
    tripled = cells * 3  # two readers may overlap
    with pytest.raises(streams.StreamHazard, match="did not wait"):
        cells += 1
    other.synchronize()
    assert (doubled + tripled).tolist() == [0, 5, 10, 15]


def test_host_memory_that_is_not_pinned_is_caught():
    host = np.zeros(4, np.int64)
    unowned = cupy.cuda.UnownedMemory(host.ctypes.data, host.nbytes, host, 0)
    cells = cupy.ndarray(4, np.int64, cupy.cuda.MemoryPointer(unowned, 0))
    for read in (lambda: cells + 1, lambda: write_by_address.launch(0, 2, cells)):
        with pytest.raises(AssertionError, match="a GPU cannot read this"):
            read()
