"""The model that the link prediction examples share."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import cugraph_sampling as dgl


class Encoder(torch.nn.Module):
    """A node's embedding, plus a direction that its neighbors of each edge type give it."""

    def __init__(self, g: dgl.Graph, width: int, dropout: float, aggregator: str = "mean") -> None:
        super().__init__()
        sizes = {ntype: g.num_nodes(ntype) for ntype in g.ntypes}
        self.embeddings = dgl.nn.HeteroEmbedding(sizes, width, sparse=True)
        for table in self.embeddings.parameters():
            torch.nn.init.normal_(table, std=0.1)
        self.conv = dgl.nn.RelationalConv(g, width, width, aggregator)
        self.dropout = torch.nn.Dropout(dropout)
        self.length = torch.nn.Parameter(torch.ones(width))

    def forward(self, block: dgl.Block) -> dict[Any, Tensor]:
        x = self.embeddings(block.ndata[dgl.NID])
        found = self.conv(block, x)
        return {
            t: self.dropout(x[t][: len(rows)] + self.length * functional.normalize(rows))
            for t, rows in (found if isinstance(found, dict) else {block.ntypes[0]: found}).items()
        }


class Optimizer:
    """Adam, which for the embeddings touches only the rows that a batch has read."""

    def __init__(self, model: torch.nn.Module, lr: float) -> None:
        weights = dict(model.named_parameters())
        tables = [weights.pop(name) for name in list(weights) if "embeddings." in name]
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.SparseAdam(tables, lr),
            torch.optim.Adam(weights.values(), lr),
        ]

    def descend(self, loss: Tensor) -> None:
        loss.backward()
        for optimizer in self.parts:
            optimizer.step()
            optimizer.zero_grad()


def pair_scores(model: Encoder, batch: Any, etype: Any) -> tuple[Tensor, Tensor]:
    """Dot products for a link batch's positive and negative pairs, and which are positive."""
    _, positive, negative, (block,) = batch
    h, (source, _, target) = model(block), positive.to_canonical_etype(etype)
    u, v = torch.cat([positive.edge_index(etype), negative.edge_index(etype)], dim=1)
    return (h[source][u] * h[target][v]).sum(1), torch.arange(len(u)) < positive.num_edges(etype)


def train_epoch(model: Encoder, optimizer: Optimizer, loader: Iterable[Any], etype: Any) -> None:
    for batch in loader:
        scores, is_positive = pair_scores(model.train(), batch, etype)
        optimizer.descend(functional.binary_cross_entropy_with_logits(scores, is_positive.float()))
