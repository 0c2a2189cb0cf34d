"""Engine steps on sets of nodes: numbering them, and finding the edges among them."""

from collections.abc import Sequence

import numpy as np

from .backends.protocol import Backend
from .devices import Array, to_host
from .records import Nodes


def no_nodes(backend: Backend) -> Nodes:
    groups = len(backend.topology.schema.node_types)
    return Nodes(np.empty(0, np.int64), np.zeros(groups + 1, np.int64))


def renumber(
    backend: Backend, known: Nodes, columns: Sequence[tuple[Nodes, Array]]
) -> tuple[Nodes, list[Array]]:
    """Append each column's new nodes to `known`, and give each column as rows of the result.

    A column is ids in groups, and the node type of each group. All offsets lie on the host.
    """
    device, rows = backend.topology.device, []

    def on_device(nodes: Nodes) -> Nodes:
        ids = device.put(nodes.ids).astype(np.int64, copy=False)
        owners = None if nodes.owners is None else device.put(nodes.owners)
        return Nodes(ids, device.put(nodes.offsets), owners)

    with device.activate():
        nodes = on_device(known)
        for found, types in columns:
            nodes, labels = backend.number(nodes, on_device(found), types)
            rows.append(labels)
        return nodes.trimmed(to_host(nodes.offsets)), rows
