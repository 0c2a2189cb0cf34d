"""cuGraph, through pylibcugraph: its Python layer only adds the cost of building cuDF frames."""

from itertools import count
from typing import Any

import cupy
import numpy as np
import pylibcugraph
import rmm

from ..workloads import Workload
from . import Contender, finished

rmm.reinitialize(pool_allocator=True)  # or each of its arrays costs a cudaMalloc


def neighbors(work: Workload) -> Contender:
    offsets = np.cumsum([0, *work.counts.values()])
    base, sizes = dict(zip(work.counts, offsets, strict=False)), []
    sources, destinations = [], []
    for (source, _, destination), (u, v) in work.edges.items():
        sources.append(u + base[source])
        destinations.append(v + base[destination])
        sizes.append(len(u))

    def on_gpu(values: Any) -> Any:
        return cupy.asarray(values, dtype=np.int32)

    handle, types = pylibcugraph.ResourceHandle(), len(sizes)
    g = pylibcugraph.SGGraph(
        resource_handle=handle,
        graph_properties=pylibcugraph.GraphProperties(is_multigraph=True, is_symmetric=False),
        src_or_offset_array=on_gpu(np.concatenate(destinations)),  # it follows out-edges
        dst_or_index_array=on_gpu(np.concatenate(sources)),
        edge_id_array=on_gpu(np.concatenate([np.arange(size) for size in sizes])),
        edge_type_array=on_gpu(np.repeat(np.arange(types), sizes)) if work.typed else None,
        vertices_array=on_gpu(np.arange(offsets[-1])),
        renumber=True,  # which orders the nodes by degree, for its kernels
    )
    sample, by_type = pylibcugraph.homogeneous_uniform_neighbor_sample, {}
    if work.typed:
        sample = pylibcugraph.heterogeneous_uniform_neighbor_sample
        by_type = {"vertex_type_offsets": on_gpu(offsets), "num_edge_types": types}
    fanouts, states = np.repeat(work.fanouts, types).astype(np.int32), count()

    def run(seeds: tuple[Any, Any]) -> Any:
        columns = sample(
            resource_handle=handle,
            input_graph=g,
            start_vertex_list=seeds[0],
            starting_vertex_label_offsets=seeds[1],
            h_fan_out=fanouts,
            with_replacement=False,
            do_expensive_check=False,
            prior_sources_behavior="carryover",  # each hop starts from all nodes so far
            deduplicate_sources=True,
            return_hops=True,
            renumber=True,
            retain_seeds=True,
            compression="COO",
            random_state=next(states),
            **by_type,
        )
        return finished(columns, "cuda")

    def prepare(seeds: Any) -> tuple[Any, Any]:
        return on_gpu(seeds.numpy() + base[work.seed_type]), cupy.asarray([0, len(seeds)])

    return Contender(run, lambda columns: len(columns["minors"]), prepare=prepare)
