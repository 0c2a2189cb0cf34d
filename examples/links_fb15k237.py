"""Link prediction on FB15k-237: a relational encoder, DistMult scores, filtered MRR and Hits@10."""

from pathlib import Path

import public_data
import torch
from link_model import Encoder, flat_edges
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

import cugraph_sampling as dgl

WIDTH = 128


def read(folder: Path) -> tuple[dgl.Graph, list[Tensor]]:
    """The training graph, and each split's facts as rows of (head, tail, relation)."""
    paths = [next(folder.glob(f"{split}.txt*")) for split in ("train", "valid", "test")]
    columns = ["source", "type", "destination"]
    entities = dgl.read_edgelist(paths, columns).node_labels()
    g = dgl.read_edgelist(paths[0], columns, nodes=entities, add_reverse=True)
    splits = [dgl.read_edgelist(path, columns, nodes=entities) for path in paths]
    number = {triple: n for n, triple in enumerate(g.canonical_etypes)}
    return g, [
        torch.stack(flat_edges(split, {number[t]: t for t in split.canonical_etypes}), dim=1)
        for split in splits
    ]


class Model(torch.nn.Module):
    def __init__(self, g: dgl.Graph) -> None:
        super().__init__()
        self.encoder = Encoder(g, WIDTH, dropout=0.2)
        # A vector per relation for asking after its tail, and another for its head.
        self.relations = torch.nn.Parameter(torch.randn(2, len(g.etypes), WIDTH))

    def queries(self, h: Tensor, facts: tuple[Tensor, ...], side: int) -> Tensor:
        return h.index_select(0, facts[side]) * self.relations[side].index_select(0, facts[2])


def train_epoch(model: Model, optimizer: torch.optim.Optimizer, loader: dgl.DataLoader) -> None:
    for _, positive, negative, (block,) in (progress := tqdm(loader, unit="batch")):
        h, types = model.train().encoder(block)["_N"], dict(enumerate(block.canonical_etypes))
        facts, rivals = flat_edges(positive, types), h[flat_edges(negative, types)[1]]
        loss = torch.zeros(())
        for side in (0, 1):  # every fact is ranked against the whole batch's negatives
            queries = model.queries(h, facts, side)
            true = (queries * h.index_select(0, facts[1 - side])).sum(1)
            loss = loss + functional.softplus((queries @ rivals.T).logsumexp(1) - true).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        progress.set_postfix(loss=loss.item() / 2)


@torch.no_grad()
def evaluate(model: Model, g: dgl.Graph, facts: Tensor, known: Tensor) -> tuple[float, float]:
    """Ranks of heads and tails among all entities, other true answers left out. Ties count half."""
    (block,) = sampler().sample(g, g.nodes())[2]
    h, ranks = model.eval().encoder(block)["_N"], []
    for side in (0, 1):
        asked = known[:, side] * len(g.etypes) + known[:, 2]
        for chunk in facts.split(2048):
            scores = model.queries(h, tuple(chunk.T), side) @ h.T
            true = scores.gather(1, chunk[:, [1 - side]])
            questions, rows = (chunk[:, side] * len(g.etypes) + chunk[:, 2]).unique(
                return_inverse=True
            )
            answered, is_true = (
                torch.isin(asked, questions),
                torch.zeros(len(questions), len(h)).bool(),
            )
            is_true[torch.searchsorted(questions, asked[answered]), known[answered, 1 - side]] = (
                True
            )
            scores[is_true[rows]] = -torch.inf
            ranks.append(1 + (scores > true).sum(1) + (scores == true).sum(1) / 2)
    rank = torch.cat(ranks)
    return float((1 / rank).mean()), float((rank <= 10).float().mean())


def sampler() -> dgl.NeighborSampler:
    return dgl.NeighborSampler([1])  # one neighbor for each of a node's relations


def main() -> None:
    options = public_data.arguments(__doc__, "fb15k237", epochs=4)
    torch.manual_seed(0)
    dgl.seed(0)
    g, (train, valid, test) = read(options.data)
    link_sampler = dgl.dataloading.as_edge_prediction_sampler(
        sampler(), exclude="reverse_types", negative_sampler=dgl.negative_sampler.Uniform(1)
    )
    forward = {t: g.edges("eid", etype=t) for t in g.canonical_etypes if str(t[1])[:4] != "rev_"}
    loader = dgl.DataLoader(g, forward, link_sampler, batch_size=2048, shuffle=True)
    model, known = Model(g), torch.cat([train, valid, test])
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for epoch in range(options.epochs):
        train_epoch(model, optimizer, loader)
        print(
            f"epoch {epoch}: validation MRR {evaluate(model, g, valid, known)[0]:.3f}", flush=True
        )
    print("test MRR: {:.3f}, Hits@10: {:.3f}".format(*evaluate(model, g, test, known)))


if __name__ == "__main__":
    main()
