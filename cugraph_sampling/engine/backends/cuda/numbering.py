"""Number nodes on a GPU, with no read-back."""

import numpy as np

from cugraph_sampling_kernels.cuda import relabel
from cugraph_sampling_kernels.cuda.frames import Frame

from ....core.devices import Array
from ...batch import Nodes
from ...snapshot import Snapshot


def number(graph: Snapshot, known: Nodes, found: Nodes, found_types: Array) -> tuple[Nodes, Array]:
    """As `Backend.number`. With several batches, the groups of each follow those of the last."""
    device, xp, owned = graph.device, graph.device.xp, found.owners is not None
    batches = (len(known.offsets) - 1) // len(graph.schema.node_types)
    groups = graph.derived(
        ("groups", found_types.tobytes(), batches),
        lambda: device.put(_group_table(graph, found_types, batches)),
    )
    count, span = len(known.ids) + len(found.ids), batches * graph.num_nodes
    most = count if owned else min(count, len(known.ids) + span)

    def empty(size: int) -> Array:
        return xp.empty(size, np.int64)

    def columns(nodes: Nodes) -> relabel.NodeColumns:
        return relabel.NodeColumns(
            nodes.ids, nodes.owners if owned else nodes.ids[:0], nodes.offsets
        )

    reached = Nodes(empty(most), empty(len(known.offsets)), empty(most) if owned else None)
    table = xp.full((2, 2 << most.bit_length()), relabel.EMPTY, np.int64)
    job = relabel.HashNumbering(
        known=columns(known),
        found=columns(found),
        groups=groups,
        span=span,
        keys=table[0],
        first=table[1],
        slots=empty(count),
        places=empty(count),
        group_ends=empty(len(groups)),
        row_ends=empty(count),
        reached=columns(reached),
        rows=empty(len(found.ids)),
    )
    frame, stream = Frame(job, device.put), device.stream_pointer()
    threads = max(count, len(groups) + 1)
    relabel.claim.launch(stream, threads, frame)
    xp.cumsum(job.group_ends, out=job.group_ends)
    relabel.flag.launch(stream, count, frame)
    xp.cumsum(job.row_ends, out=job.row_ends)
    relabel.label.launch(stream, threads, frame)
    return reached, job.rows


def occurrences(graph: Snapshot, nodes: Nodes) -> Array:
    """As `Backend.occurrences`. Padding comes last, so whatever it holds changes no count."""
    xp = graph.device.xp
    rows = xp.arange(len(nodes.ids))
    keys = xp.searchsorted(nodes.offsets, rows, side="right") * graph.num_nodes + nodes.ids
    order = xp.argsort(keys, kind="stable")
    keys, earlier = keys[order], xp.empty(len(rows), np.int64)
    earlier[order] = rows - xp.searchsorted(keys, keys)
    return earlier


def _group_table(graph: Snapshot, found_types: Array, batches: int) -> Array:
    node_types = len(graph.schema.node_types)
    firsts = node_types * np.arange(batches)[:, None]
    joined = np.concatenate([np.arange(batches * node_types), (firsts + found_types).ravel()])
    ranks = np.argsort(np.argsort(joined, kind="stable"))
    table = np.empty((len(joined), 3), np.int64)
    batch, node_type = np.divmod(joined, node_types)
    table[:, relabel.BASE] = batch * graph.num_nodes + graph.node_offsets[node_type]
    table[:, relabel.RANK], table[:, relabel.JOINS] = ranks, ranks[joined]
    return table
