"""A relational GNN on ACM's papers, authors and subjects, with layer-wise full inference."""

import statistics
from typing import Any

import public_data
import torch
from torch import Tensor
from torch.nn import Linear, ModuleDict, functional
from torch_geometric.nn import SAGEConv
from tqdm import trange

import cugraph_sampling as dgl

WIDTH = 64
SAMPLER = dgl.NeighborSampler([15, 15], prefetch_node_feats={"paper": ["words"]})
ByType = dict[Any, Tensor]


class RelationalLayer(torch.nn.Module):
    """The mean of a node's neighbors under each edge type, summed over the types.

    A paper's own words reach it through its authors and subject. With only 180 training papers,
    that validates better than a direct path.
    """

    def __init__(self, g: dgl.Graph) -> None:
        super().__init__()
        self.convs = ModuleDict(
            {str(e): SAGEConv(WIDTH, WIDTH, root_weight=False) for e in g.etypes}
        )

    def forward(self, block: Any, x: ByType) -> ByType:
        x = {t: functional.dropout(rows, 0.5, self.training) for t, rows in x.items()}
        out = {t: torch.zeros(block.num_dst_nodes(t), WIDTH) for t in x}
        for source, name, target in block.canonical_etypes:
            pair = x[source], x[target][: block.num_dst_nodes(target)]
            out[target] = out[target] + self.convs[name](pair, block.edge_index(name))
        return {t: functional.elu(rows) for t, rows in out.items()}


class Model(torch.nn.Module):
    def __init__(self, g: dgl.Graph) -> None:
        super().__init__()
        papers = g.nodes["paper"].data
        self.read = Linear(papers["words"].shape[1], WIDTH)
        self.layers = torch.nn.ModuleList([RelationalLayer(g), RelationalLayer(g)])
        self.classify = Linear(WIDTH, int(papers["label"].max()) + 1)

    def inputs(self, g: Any) -> ByType:
        """Only papers have features; the other types start at zero."""
        x = {t: torch.zeros(g.num_src_nodes(t), WIDTH) for t in g.ntypes}
        return x | {"paper": self.read(g.srcnodes["paper"].data["words"])}

    def forward(self, blocks: list[dgl.Block]) -> Any:
        x = self.inputs(blocks[0])
        for layer, block in zip(self.layers, blocks, strict=True):
            x = layer(block, x)
        return self.classify(x["paper"])

    @torch.no_grad()
    def infer(self, g: dgl.Graph) -> Any:
        """Every paper's class, from all edges, a layer at a time so that memory stays small."""
        everyone = {ntype: g.nodes(ntype) for ntype in g.ntypes}
        loader = dgl.DataLoader(g, everyone, dgl.MultiLayerFullNeighborSampler(1), batch_size=4096)
        x = self.eval().inputs(g)
        for layer in self.layers:
            y = {t: torch.empty_like(rows) for t, rows in x.items()}
            for input_nodes, output_nodes, (block,) in loader:
                out = layer(block, {t: x[t][ids] for t, ids in input_nodes.items()})
                for t, ids in output_nodes.items():
                    y[t][ids] = out[t]
            x = y
        return self.classify(x["paper"]).argmax(1)


def train(g: dgl.Graph, split: list[Tensor], run: int, epochs: int) -> float:
    torch.manual_seed(run)
    loader = dgl.DataLoader(
        g, {"paper": split[0]}, SAMPLER, batch_size=60, shuffle=True, random_state=run
    )
    model = Model(g)
    return fit(model, model, loader, split, epochs)


def fit(model: Model, forward: Any, loader: Any, split: list[Tensor], epochs: int) -> float:
    """The test Micro-F1 (for one label per paper, the accuracy) at the best validation epoch."""
    g, (_, valid, test) = loader.graph, split
    labels = g.nodes["paper"].data["label"]
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003, weight_decay=1e-3)
    best = result = 0.0
    for _ in (progress := trange(epochs, unit="epoch")):
        model.train()
        for _, seeds, blocks in loader:
            optimizer.zero_grad()
            functional.cross_entropy(forward(blocks), labels[seeds["paper"]]).backward()
            optimizer.step()
        right = (model.infer(g) == labels).float()
        if right[valid].mean() > best:
            best, result = float(right[valid].mean()), float(right[test].mean())
            progress.set_postfix(validation=best)
    return result


if __name__ == "__main__":
    options = public_data.arguments(__doc__, "acm", epochs=30, runs=True)
    graph, parts = public_data.acm(options.data), public_data.acm_split(options.data)
    scores = [train(graph, parts, run, options.epochs) for run in range(options.runs)]
    print(f"test Micro-F1: {statistics.mean(scores):.3f}")
