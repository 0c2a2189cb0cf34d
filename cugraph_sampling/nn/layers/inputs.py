"""Checks and steps that the layers of one edge type share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ...api.typed_edges import TypedEdges, contents_of
from ...core.errors import InvalidTypeError, InvalidValueError, listing
from ...graphs.contents import Contents
from ...messages.edges import Edges, checked_rows, edges_of


class NeedsInEdges(nn.Module):
    """A layer whose output at a node without in-edges says nothing about that node."""

    _allow_zero_in_degree: bool

    def set_allow_zero_in_degree(self, set_value: bool) -> None:
        """Choose whether a node without in-edges is accepted."""
        self._allow_zero_in_degree = set_value

    def _require_in_edges(self, edges: Edges) -> None:
        if not self._allow_zero_in_degree and not (degrees := edges.neighbors.sizes()).all():
            raise InvalidValueError(
                f"Node {int(degrees.argmin())} has no in-edges, so {type(self).__name__} would "
                "ignore its features. Call add_self_loop, or pass allow_zero_in_degree=True."
            )


def both_ends(
    edges: Edges, feat: Tensor | tuple[Tensor, Tensor], needs_targets: bool = True
) -> tuple[Tensor, Tensor]:
    """Return the rows of the sources and of the destinations, from one tensor or from a pair."""
    sources = feat[0] if isinstance(feat, tuple) else feat
    checked_rows(sources, edges.num_sources, "source node", edges.sources)
    targets = feat[1] if isinstance(feat, tuple) else sources[: edges.num_destinations]
    if needs_targets:
        if not (edges.has_prefix or isinstance(feat, tuple)):
            raise InvalidValueError(
                "The sources of these edges do not start with their destinations. Give the pair "
                "(source rows, destination rows)."
            )
        checked_rows(targets, edges.num_destinations, "destination node", edges.sources)
    return sources, targets


def per_edge(edges: Edges, values: Tensor | None, like: Tensor) -> Tensor | None:
    """Return checked edge weights. Those from a frame are float64, and get the type of `like`."""
    if values is None:
        return None
    weights = checked_rows(values, len(edges), "edge", edges.sources)
    return weights.to(like.dtype) if weights.dtype == torch.float64 else weights


def gather_and_map(
    edges: Edges,
    rows: Tensor,
    operation: str,
    scales: Tensor | None,
    linear: Callable[[Tensor], Tensor],
    narrows: bool,
) -> Tensor:
    """Return the sum or mean of the neighbors' rows under `linear`, in the cheaper order.

    A block has far fewer destinations than sources. Scales per column belong to the narrower side.
    """
    is_free = scales is None or scales.shape[1:][-1:] in ((), (1,))
    if is_free and not len(edges):
        return edges.gather(linear(rows[:0]), operation, scales)
    if narrows and not (is_free and 2 * edges.num_destinations <= edges.num_sources):
        return edges.gather(linear(rows), operation, scales)
    return linear(edges.gather(rows, operation, scales))


def checked_contents(graph: object) -> Contents:
    if not isinstance(graph, TypedEdges):
        raise InvalidTypeError(
            f"Expected a Graph or a Block, not a {type(graph).__name__}. "
            "Pass one block at a time, or convert a DGL graph with from_dgl."
        )
    return contents_of(graph)


def only_edges(graph: TypedEdges) -> Edges:
    """Return the edges of a graph or block that has one edge type."""
    contents = checked_contents(graph)
    if len(triples := contents.schema.triples) != 1:
        raise InvalidValueError(
            f"This layer takes one edge type, but the graph has {listing(triples)}. "
            "Pass graph[etype], or use HeteroGraphConv or RelationalConv."
        )
    return edges_of(contents, 0)
