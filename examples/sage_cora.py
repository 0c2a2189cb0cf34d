"""GraphSAGE on Cora, with batches that keep the topics' shares."""

import statistics
from typing import Any

import public_data
import torch
from torch.nn import functional
from tqdm import trange

import cugraph_sampling as dgl
from cugraph_sampling.nn import SAGEConv


class Sage(torch.nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.first = SAGEConv(features, 64, "gcn", feat_drop=0.6, activation=torch.relu)
        self.second = SAGEConv(64, classes, "gcn", feat_drop=0.6)

    def forward(self, blocks: list[dgl.Block], x: torch.Tensor) -> Any:
        return self.second(blocks[1], self.first(blocks[0], x))


@torch.no_grad()
def accuracy(model: Sage, blocks: list[dgl.Block]) -> float:
    guesses = model.eval()(blocks, blocks[0].srcdata["words"]).argmax(1)
    return float((guesses == blocks[-1].dstdata["topic"]).float().mean())


def train(g: dgl.Graph, run: int, epochs: int) -> float:
    """The test accuracy at the epoch with the best validation accuracy."""
    torch.manual_seed(run)
    train_ids, *held_out = public_data.cora_split(g, run)
    valid, test = (dgl.MultiLayerFullNeighborSampler(2).sample(g, ids)[2] for ids in held_out)
    loader = dgl.DataLoader(
        g,
        train_ids,
        dgl.NeighborSampler([10, 10], prefetch_node_feats=["words"], prefetch_labels=["topic"]),
        batch_sampler=dgl.StratifiedBatchSampler(g.ndata["topic"][train_ids], 35),
        random_state=run,
    )
    model = Sage(g.ndata["words"].shape[1], int(g.ndata["topic"].max()) + 1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-3)
    best = result = 0.0
    for _ in (progress := trange(epochs, desc=f"run {run}", unit="epoch")):
        for _, _, blocks in loader:
            logits = model.train()(blocks, blocks[0].srcdata["words"])
            optimizer.zero_grad()
            functional.cross_entropy(logits, blocks[-1].dstdata["topic"]).backward()
            optimizer.step()
        if (score := accuracy(model, valid)) > best:
            best, result = score, accuracy(model, test)
            progress.set_postfix(validation=best)
    return result


if __name__ == "__main__":
    options = public_data.arguments(__doc__, "cora", epochs=25, runs=True)
    graph = public_data.cora(options.data)
    scores = [train(graph, run, options.epochs) for run in range(options.runs)]
    print(f"test accuracy: {statistics.mean(scores):.3f}")
