"""A relational GNN on ACM's papers, authors and subjects, with layer-wise full inference."""

import statistics
from typing import Any

import public_data
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

import cugraph_sampling as dgl

SAMPLER = dgl.NeighborSampler([15, 15])


class Model(torch.nn.Module):
    """Only papers have features.

    A paper's own words reach it through its authors and subject. With only 180 training papers,
    that validates better than a direct path.
    """

    def __init__(self, g: dgl.Graph) -> None:
        super().__init__()
        words = g.nodes["paper"].data["words"].shape[1]
        self.first = dgl.nn.RelationalConv(g, {"paper": words, "author": 0, "subject": 0}, 64)
        self.second = dgl.nn.RelationalConv(g, {"paper": 0, "author": 64, "subject": 64}, 3)

    def classify(self, block: dgl.Block, h: Any) -> Any:
        h = {
            t: functional.dropout(functional.elu(rows), 0.5, self.training) for t, rows in h.items()
        }
        return self.second(block, h)

    def forward(self, blocks: list[dgl.Block]) -> Any:
        return self.classify(blocks[1], self.first(blocks[0], "words"))["paper"]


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
        logits = dgl.nn.infer(g, [model.eval().first, model.classify], "words")["paper"]
        right = (logits.argmax(1) == labels).float()
        if right[valid].mean() > best:
            best, result = float(right[valid].mean()), float(right[test].mean())
            progress.set_postfix(validation=best)
    return result


if __name__ == "__main__":
    options = public_data.arguments(__doc__, "acm", epochs=30, runs=True)
    graph, parts = public_data.acm(options.data), public_data.acm_split(options.data)
    scores = [train(graph, parts, run, options.epochs) for run in range(options.runs)]
    print(f"test Micro-F1: {statistics.mean(scores):.3f}")
