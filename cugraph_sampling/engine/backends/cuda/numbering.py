"""Number nodes on a GPU, with no read-back."""

import numpy as np

from cugraph_sampling_kernels.cuda import relabel
from cugraph_sampling_kernels.cuda.frames import Frame

from ....core.devices import Array
from ...batch import Nodes
from ...snapshot import Snapshot


def number(graph: Snapshot, known: Nodes, found: Nodes, found_types: Array) -> tuple[Nodes, Array]:
    """As `Backend.number`. With several batches, the groups of each follow those of the last."""
    job = prepare(graph, known, found, found_types)[0]
    frame = Frame(job, graph.device.put)
    relabel.claim.launch(graph.device.stream_pointer(), threads(job), frame)
    return finish(graph, job, frame, found.owners is not None)


def prepare(
    graph: Snapshot, known: Nodes, found: Nodes, found_types: Array, more_zeros: int = 0
) -> tuple[relabel.HashNumbering, Array]:
    """Allocate a numbering, and `more_zeros` cells for the caller, which share its one fill."""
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
    slots = 2 << most.bit_length()
    used = 2 * slots + len(groups)
    zeros = xp.zeros(used + more_zeros, np.int64)
    job = relabel.HashNumbering(
        known=columns(known),
        found=columns(found),
        groups=groups,
        span=span,
        keys=zeros[:slots],
        first=zeros[slots : 2 * slots],
        sizes=zeros[2 * slots : used],
        slots=empty(count),
        places=empty(count),
        row_ends=empty(count),
        reached=columns(reached),
        rows=empty(len(found.ids)),
    )
    return job, zeros[used:]


def threads(job: relabel.HashNumbering) -> int:
    return max(len(job.slots), len(job.groups) + 1)


def finish(
    graph: Snapshot, job: relabel.HashNumbering, frame: Frame, owned: bool
) -> tuple[Nodes, Array]:
    """Label the entries, which have claimed their slots."""
    stream, reached = graph.device.stream_pointer(), job.reached
    relabel.flag.launch(stream, len(job.slots), frame)
    graph.device.xp.cumsum(job.row_ends, out=job.row_ends)
    relabel.label.launch(stream, threads(job), frame)
    return Nodes(reached.ids, reached.offsets, reached.owners if owned else None), job.rows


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
