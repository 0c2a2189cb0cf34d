"""The nodes and edges of an induced subgraph on a GPU. Each takes one wait, for its sizes."""

import numpy as np

from cugraph_sampling_kernels.cuda import induce
from cugraph_sampling_kernels.cuda.frames import Frame

from ....core.devices import Array
from ...batch import Nodes, Picks
from ...snapshot import Snapshot
from .regrouping import as_drawn
from .workspace import Workspace


def distinct_nodes(work: Workspace, graph: Snapshot, global_ids: Array) -> Nodes:
    """Do `Backend.distinct_nodes`."""
    count, firsts = len(global_ids), graph.on_device.nodes
    with work.serving_cupy():
        ordered = work.xp.sort(work.device.put(global_ids).astype(np.int64, copy=False))
    (ids,), offsets, kept = work.results(count), work.empty(len(firsts)), work.empty(count)
    frame = work.frame(induce.Distinct(ordered, firsts, kept, ids, offsets))
    summing = work.plan_scan(kept)
    work.launch(induce.mark_distinct, count, frame)
    work.scan(summing)
    work.launch(induce.keep_distinct, max(count, len(offsets)), frame)
    return Nodes(ids, offsets).trimmed(*work.read(offsets))


def inner_edges(work: Workspace, types: Array, nodes: Nodes, edges: Picks) -> Picks:
    """Keep those of the nodes' numbered in-edges, which have no padding, that start at one."""
    count = len(edges.rows)
    job = induce.Inner(
        edges=as_drawn(work, edges),
        edge_offsets=edges.offsets,
        node_offsets=work.put(nodes.offsets),
        types=types,
        kept=work.empty(count),
        offsets=work.empty(len(edges.offsets)),
    )
    frame, summing = work.frame(job), work.plan_scan(job.kept)
    work.launch(induce.mark_inner, count, frame)
    work.scan(summing)
    work.launch(induce.count_inner, len(job.offsets), frame)
    (offsets,) = work.read(job.offsets)
    inner = Picks(offsets, *work.results(*[int(offsets[-1])] * 3))
    result = Frame(as_drawn(work, inner), work.device.put)  # `work.put` would cost a last wait
    work.launch(induce.keep_inner, count, frame, result)
    return inner
