"""The table of methods that only call a function. Those lie above `Graph`, so they load late."""

import os
from typing import TYPE_CHECKING, Any

from ..core.schema import EdgeType

if TYPE_CHECKING:
    from .graph import Graph


class SharedShorthands:
    def to_dgl(self: Any) -> Any:
        """A DGL graph or block with the same features, which are all gathered now."""
        from ..interop.dgl import to_dgl

        return to_dgl(self)


class GraphShorthands:
    def save(self: Any, path: str | os.PathLike[str]) -> None:
        """Write the graph, its labels and its features to the folder `path`, for `load`.

        A store that is there is replaced, and stays whole if saving fails.
        """
        from ..io.store import save

        save(self, path)

    def sample_neighbors(self: Any, *args: Any, **kwargs: Any) -> "Graph":
        """See `cugraph_sampling.sampling.sample_neighbors`."""
        from ..sampling.neighbors import sample_neighbors

        return sample_neighbors(self, *args, **kwargs)

    def subgraph(self: Any, nodes: Any, **options: Any) -> "Graph":
        """See `node_subgraph`."""
        from .ops.subgraphs import node_subgraph

        return node_subgraph(self, nodes, **options)

    node_subgraph = subgraph

    def edge_subgraph(self: Any, edges: Any, **options: Any) -> "Graph":
        """See `edge_subgraph`."""
        from .ops.subgraphs import edge_subgraph

        return edge_subgraph(self, edges, **options)

    def add_self_loop(self: Any, *args: Any, **kwargs: Any) -> "Graph":
        """See `add_self_loop`."""
        from .ops.transforms import add_self_loop

        return add_self_loop(self, *args, **kwargs)

    def remove_self_loop(self: Any, etype: EdgeType | None = None) -> "Graph":
        """See `remove_self_loop`."""
        from .ops.transforms import remove_self_loop

        return remove_self_loop(self, etype)

    def add_reverse_edges(self: Any, *args: Any, **kwargs: Any) -> "Graph":
        """See `add_reverse_edges`."""
        from .ops.transforms import add_reverse_edges

        return add_reverse_edges(self, *args, **kwargs)

    def _without_edges(self: Any, *args: Any) -> "Graph":
        from .ops.transforms import remove_edges

        return remove_edges(self, *args)
