"""Launch each of our kernels on a small graph, as the program for compute-sanitizer."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cugraph_sampling as cs

from ..systems import block_edges, with_edge_feature, with_node_features
from ..workloads import Workload, generate, seed_times


def modes(work: Workload) -> Iterator[tuple[str, Callable[[], int]]]:
    """Yield each mode's name, and a call that returns how many edges or steps it drew."""
    host = with_node_features(cs.heterograph(work.edges, work.counts), work)
    host = with_edge_feature(with_edge_feature(host, "w", work.weights()), "t", work.times())
    g, fanouts, ids = host.to("cuda"), work.fanouts[::-1], work.batch(0, work.batch_size)
    seeds, neighbors = {work.seed_type: ids}, partial(cs.NeighborSampler, fanouts, random_state=0)

    def batch(sampler: cs.NeighborSampler, **options: Any) -> int:
        return block_edges(sampler.sample(g, seeds, **options)[2])

    def epoch(graph: cs.Graph, **options: Any) -> int:
        sampler = neighbors(prefetch_node_feats={work.seed_type: ["x"]})
        loader = cs.DataLoader(graph, seeds, sampler, batch_size=16, random_state=0, **options)
        return sum(block_edges(blocks) for _, _, blocks in loader)

    def steps(traces: Any) -> int:
        return int((traces[:, 1:] >= 0).sum())

    when, excluded = seed_times(ids), {"cites": range(0, 80_000, 2)}
    yield "uniform", lambda: batch(neighbors())
    yield "replacement", lambda: batch(neighbors(replace=True))
    yield "weights", lambda: batch(neighbors(prob="w"))
    yield "time", lambda: batch(neighbors(time="t"), seed_time=when)
    yield "latest", lambda: batch(neighbors(time="t", temporal_strategy="last"), seed_time=when)
    yield "exclusion", lambda: batch(neighbors(), exclude_eids=excluded)
    yield "disjoint", lambda: batch(neighbors(disjoint=True))
    yield "LABOR", lambda: batch(cs.LaborSampler(fanouts, random_state=0))
    yield "pooled types", lambda: len(cs.uniform_neighbor_sample(g, seeds, fanouts, random_state=0))
    cites = cs.graph(work.edges["paper", "cites", "paper"], device="cuda")
    walk, node2vec = cs.sampling.random_walk, cs.sampling.node2vec_random_walk
    yield "walks", lambda: steps(walk(cites, ids, length=8, random_state=0)[0])
    yield "node2vec", lambda: steps(node2vec(cites, ids, 0.5, 2, 8, random_state=0))
    saint = cs.SAINTSampler("node", 500, output_device=None, random_state=0)
    yield "GraphSAINT", lambda: saint.sample(cites).num_edges()
    negatives = cs.negative_sampler.Uniform(2, random_state=0)
    links = cs.as_edge_prediction_sampler(neighbors(), "self", negative_sampler=negatives)
    yield "links", lambda: block_edges(links.sample(cites, ids)[-1])
    yield "groups of batches", lambda: epoch(g)
    yield "use_uva and gpu_cache", lambda: epoch(host, use_uva=True, gpu_cache={"node": {"x": 64}})


def main() -> None:
    import cupy

    from cugraph_sampling.core import devices
    from cugraph_sampling.engine.backends.cuda import workspace

    def unpooled(size: int) -> Any:
        return cupy.cuda.MemoryPointer(cupy.cuda.Memory(size), 0)

    # In a pool or a workspace, an overrun lands in the next array and memcheck sees nothing wrong.
    devices.LARGEST_POOLED = workspace.LARGEST_PIECE = 0
    os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"
    for name, draw in modes(generate("tiny")):
        print(f"{name}: ", end="", flush=True)
        with devices.device_named("cuda").allocating(unpooled):
            drawn = draw()
        cupy.cuda.runtime.deviceSynchronize()
        if not drawn:
            raise SystemExit("Nothing was drawn, so nothing was checked.")
        print(f"{drawn:,} edges", flush=True)


if __name__ == "__main__":
    main()
