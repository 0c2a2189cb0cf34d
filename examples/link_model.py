"""The model that the link prediction examples share."""

from collections.abc import Iterable
from typing import Any

import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn import functional

import cugraph_sampling as dgl


class Encoder(torch.nn.Module):
    """A node's embedding, plus a direction that its neighbors of each edge type give it."""

    def __init__(self, g: dgl.Graph, width: int, dropout: float, aggregator: str = "mean") -> None:
        super().__init__()
        sizes = [g.num_nodes(ntype) for ntype in g.ntypes]
        self.embeddings = torch.nn.ParameterList(0.1 * torch.randn(n, width) for n in sizes)
        for ntype, embedding in zip(g.ntypes, self.embeddings, strict=True):
            g.nodes[ntype].data["embedding"] = embedding  # gathered on access, with gradients
        self.conv, self.dropout = (
            dgl.nn.RelationalConv(g, width, width, aggregator),
            torch.nn.Dropout(dropout),
        )
        self.length = torch.nn.Parameter(torch.ones(width))

    def forward(self, block: dgl.Block) -> dict[Any, Tensor]:
        found = self.conv(block, "embedding")
        return {
            t: self.dropout(
                block.dstnodes[t].data["embedding"] + self.length * functional.normalize(rows)
            )
            for t, rows in (found if isinstance(found, dict) else {block.ntypes[0]: found}).items()
        }


def flat_edges(g: Any, triples: dict[int, Any]) -> tuple[Tensor, Tensor, Tensor]:
    """The sources, destinations and type numbers of several types' edges."""
    parts = [g.edge_index(triple) for triple in triples.values()]
    u, v = torch.cat([torch.empty(2, 0, dtype=torch.long), *parts], dim=1)
    sizes = torch.tensor([part.shape[1] for part in parts], dtype=torch.long)
    return u, v, torch.tensor(list(triples), dtype=torch.long).repeat_interleave(sizes)


def pair_scores(model: Encoder, batch: Any, etype: Any) -> tuple[Tensor, Tensor]:
    """Dot products for a link batch's positive and negative pairs, and which are positive."""
    _, positive, negative, (block,) = batch
    h, (source, _, target) = model(block), positive.to_canonical_etype(etype)
    u, v = torch.cat([positive.edge_index(etype), negative.edge_index(etype)], dim=1)
    return (h[source][u] * h[target][v]).sum(1), torch.arange(len(u)) < positive.num_edges(etype)


def train_epoch(model: Encoder, optimizer: Any, loader: Iterable[Any], etype: Any) -> None:
    for batch in loader:
        scores, is_positive = pair_scores(model.train(), batch, etype)
        optimizer.zero_grad()
        functional.binary_cross_entropy_with_logits(scores, is_positive.float()).backward()
        optimizer.step()


def auroc(scored: Iterable[tuple[Tensor, Tensor]]) -> float:
    scores, is_positive = map(torch.cat, zip(*scored, strict=True))
    return float(roc_auc_score(is_positive, scores))
