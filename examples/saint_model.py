"""The model and training loop that the GraphSAINT examples share."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear, functional
from tqdm import trange

import cugraph_sampling as dgl
from cugraph_sampling.nn import GraphConv, HeteroGraphConv


def store_mean_weights(g: dgl.Graph) -> None:
    """A mean is a sum weighted by the whole graph's degrees, which a subgraph then inherits."""
    for etype in g.canonical_etypes:
        g.edges[etype].data["mean"] = dgl.norm_by_dst(g, etype)


class Model(torch.nn.Module):
    """Two rounds of per-type mean aggregation, over the words of the nodes of one type."""

    def __init__(self, g: dgl.Graph, ntype: Any, classes: int, dropout: float) -> None:
        super().__init__()
        self.ntype, self.dropout = ntype, torch.nn.Dropout(dropout)
        self.read = Linear(g.nodes[ntype].data["words"].shape[1], 64)
        self.layers = torch.nn.ModuleList(
            HeteroGraphConv({name: GraphConv(64, 64, "none", bias=False) for name in g.etypes})
            for _ in "12"
        )
        self.classify = Linear(64, classes)

    def forward(self, g: dgl.Graph) -> Any:
        x = {t: torch.zeros(g.num_nodes(t), 64) for t in g.ntypes}
        x[self.ntype] = self.read(g.nodes[self.ntype].data["words"])
        edges = {name: g.edges[name].data for name in g.etypes}  # the whole graph has no norms
        weights = {t: {"edge_weight": e["mean"] * e.get("edge_norm", 1)} for t, e in edges.items()}
        for layer in self.layers:
            x = dgl.apply_each(
                layer(g, dgl.apply_each(x, self.dropout), None, weights), functional.elu
            )
        return self.classify(x[self.ntype])


def train(model: Model, loader: dgl.DataLoader, labels: Tensor, split: Any, epochs: int) -> float:
    """The test accuracy at the epoch with the best validation accuracy."""
    train_ids, valid, test = split
    is_train = torch.isin(torch.arange(len(labels)), train_ids)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005, weight_decay=5e-4)
    best = result = 0.0
    for _ in (progress := trange(epochs, unit="epoch")):
        for subgraph in loader:
            data = subgraph.nodes[model.ntype].data
            ids, logits = data[dgl.NID], model.train()(subgraph)
            losses = functional.cross_entropy(logits, labels[ids], reduction="none")
            optimizer.zero_grad()
            (
                (losses * data["node_norm"] * is_train[ids]).sum() / is_train.float().mean()
            ).backward()
            optimizer.step()
        with torch.no_grad():
            right = (model.eval()(loader.graph).argmax(1) == labels).float()
        if right[valid].mean() > best:
            best, result = float(right[valid].mean()), float(right[test].mean())
            progress.set_postfix(validation=best)
    return result
