"""The worker of `benchmarks.gpu_host`. Its arguments are a checkout and a workload.

Each line of its input is a number of batches, and it answers with the seconds per batch.
"""

import sys
import time
from pathlib import Path

from benchmarks.workloads import generate

from . import emulated_gpu


def sizes_of(blocks):
    return [(block.num_src_nodes(), block.num_edges()) for block in blocks]


def serve(checkout, workload):
    import cugraph_sampling as cs
    import cugraph_sampling_kernels
    from cugraph_sampling.core.devices import device_named
    from cugraph_sampling.engine import self_check

    from .emulated_gpu import replay

    for module in (cs, cugraph_sampling_kernels):
        assert Path(module.__file__).is_relative_to(checkout), module

    replay.plug_in()
    work = generate(workload)
    sampler = cs.NeighborSampler(work.fanouts[::-1], random_state=0)
    seeds = {work.seed_type: work.batch(0, work.batch_size)}
    with self_check.suspended(device_named("cuda")):
        with replay.recording() as read_backs:
            g = cs.heterograph(work.edges, work.counts, device="cuda")
            for _ in range(2):  # these build the adjacency, load the kernels and settle the sizes
                sampler.sample(g, seeds)
            read_backs.clear()
            computed = sizes_of(sampler.sample(g, seeds)[2])
        with replay.replaying(read_backs):
            assert sizes_of(sampler.sample(g, seeds)[2]) == computed
            for count in map(int, sys.stdin):
                start = time.thread_time()
                for _ in range(count):
                    sampler.sample(g, seeds)
                print((time.thread_time() - start) / count, flush=True)


if __name__ == "__main__":
    checkout = Path(sys.argv[1])
    sys.path[:0] = str(checkout), str(checkout / "kernels")  # the harness is already imported
    if not emulated_gpu.prepare():
        raise SystemExit("This is for a machine with no GPU. Here, run `make bench-gpu`.")
    serve(checkout, sys.argv[2])
