"""Stands in for `dgl.nn.functional`."""

from collections.abc import Mapping

import torch

from ..core.absent import stands_in_for_dgl
from ..core.aliases import ByType, IdsLike, Tensor
from ..core.arguments import one_of
from ..core.errors import InvalidValueError
from ..core.ids import ALL, host_ids, is_all
from ..core.schema import Triple
from ..messages.edges import checked_rows
from ..messages.segments import softmax_within
from .layers.inputs import GraphLike, checked_graph, edge_type_in, edges_of_type, node_counts

__all__ = ["edge_softmax"]
stands_in_for_dgl(__name__)


def edge_softmax(
    graph: GraphLike,
    logits: Tensor | ByType[Tensor],
    eids: IdsLike = ALL,
    norm_by: str = "dst",
) -> Tensor | dict[Triple, Tensor]:
    """The softmax of `logits` among the edges that share a destination, or a source for "src".

    With `eids`, `logits` belong to those edges alone. A graph with several edge types takes and
    gives a dict by type, and a node's edges of all those types compete.
    """
    contents = checked_graph(graph)
    end = 1 if one_of(norm_by, "norm_by", ("dst", "src")) == "dst" else 0
    schema, counts = contents.schema, node_counts(contents, end)
    by_type = logits if isinstance(logits, Mapping) else {None: logits}
    if not is_all(eids) and len(by_type) != 1:
        raise InvalidValueError("eids belong to one edge type. Give logits for that type alone.")
    nodes, triples = [], []
    for name, part in by_type.items():
        t = edge_type_in(contents, name)
        edges = edges_of_type(contents, t)
        own = edges.destinations if end else edges.sources
        if not is_all(eids):
            own = own[torch.from_numpy(host_ids(eids, len(own), "edge")).to(own.device)]
        checked_rows(part, own.shape[0], "edge", own)
        nodes.append(own + sum(counts[: schema.node_type(schema.triples[t][2 * end])]))
        triples.append(schema.triples[t])
    if not nodes:
        return {}
    shares = softmax_within(torch.cat(nodes), sum(counts), torch.cat(list(by_type.values())))
    if not isinstance(logits, Mapping):
        return shares
    return dict(zip(triples, shares.split([own.shape[0] for own in nodes]), strict=True))
