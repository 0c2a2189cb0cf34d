"""Number the nodes that columns of ids hold, outside the hop loop."""

from collections.abc import Sequence

from ..core.devices import Array, to_host
from .backends.protocol import Backend
from .records import Nodes


def renumber(
    backend: Backend, known: Nodes, columns: Sequence[tuple[Nodes, Array]]
) -> tuple[Nodes, list[Array]]:
    """Append each column's new nodes to `known`, and give each column as rows of the result.

    A column is ids in groups, and the node type of each group. All offsets lie on the host.
    """
    device, rows = backend.topology.device, []
    with device.activate():
        nodes = known.on(device)
        for found, types in columns:
            nodes, labels = backend.number(nodes, found.on(device), types)
            rows.append(labels)
        return nodes.trimmed(to_host(nodes.offsets)), rows
