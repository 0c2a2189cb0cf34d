"""Sample a few batches with the CUDA profiler switched on, as the program for ncu."""

import sys

import cugraph_sampling as cs

from ..systems import block_edges
from ..workloads import generate

BATCHES = 3


def main(workload: str) -> None:
    import cupy

    work, runtime = generate(workload), cupy.cuda.runtime
    g = cs.heterograph(work.edges, work.counts, device="cuda")
    sampler = cs.NeighborSampler(work.fanouts[::-1], random_state=0)

    def edges_of(number: int) -> int:
        seeds = {work.seed_type: work.batch(number, work.batch_size)}
        return block_edges(sampler.sample(g, seeds)[2])

    edges_of(BATCHES)  # builds the adjacency and loads the kernels
    runtime.deviceSynchronize()
    runtime.profilerStart()
    edges = sum(map(edges_of, range(BATCHES)))
    runtime.deviceSynchronize()
    runtime.profilerStop()
    print(
        f"Sampled {BATCHES} batches of {workload}: {work.batch_size:,} seeds each, {edges:,} edges."
    )


if __name__ == "__main__":
    main(sys.argv[1])
