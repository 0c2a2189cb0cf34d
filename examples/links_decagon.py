"""Which side effects two drugs have together, on Decagon's 1,317 edge types."""

import time

import numpy as np
import pandas as pd
import public_data
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn.functional import softplus
from tqdm import tqdm

import cugraph_sampling as cs

WIDTH, DRUGS = 32, 645


class Model(torch.nn.Module):
    """Drugs are encoded from their side effects, and each side effect scores pairs by DistMult."""

    def __init__(self, g: cs.Graph, types: int) -> None:
        super().__init__()
        self.drugs = g.ndata["x"] = torch.nn.Parameter(torch.randn(DRUGS, WIDTH) / 2)
        self.effects = torch.nn.Parameter(torch.randn(types, WIDTH) / 2)
        self.conv = cs.nn.RelationalConv(g, WIDTH, WIDTH, num_bases=16)

    def forward(self, block: cs.Block, *facts: Tensor) -> list[Tensor]:
        """A fact is a row of (drug, drug, side effect)."""
        h = self.drugs + torch.nn.functional.normalize(self.conv(block, "x"))
        ends = ((h[u], h[v], self.effects[t]) for u, v, t in (rows.T for rows in facts))
        return [(u * v * effect).sum(1) for u, v, effect in ends]


def corrupted(facts: Tensor) -> Tensor:
    """Each fact with one of its drugs replaced at random."""
    fakes, rows = facts.clone(), torch.arange(len(facts))
    fakes[rows, torch.randint_like(rows, 2)] = torch.randint_like(rows, DRUGS)
    return fakes


def keys(facts: Tensor) -> Tensor:
    return (facts[:, 2] * DRUGS + facts[:, :2].amin(1)) * DRUGS + facts[:, :2].amax(1)


def main() -> None:
    options = public_data.arguments(__doc__, "decagon", epochs=2)
    torch.manual_seed(0)
    table = pd.read_parquet(options.data / "edges.parquet")[["source", "destination", "type"]]
    facts, is_test = torch.tensor(table.to_numpy(np.int64)), torch.rand(len(table)) < 0.1
    known = table[~is_test.numpy()]
    g = cs.from_edgelist(known, edge_type="type", nodes=range(DRUGS), undirected=True)
    model, train = Model(g, int(facts[:, 2].max()) + 1), facts[~is_test]
    sampler, optimizer = cs.NeighborSampler([2]), torch.optim.Adam(model.parameters(), lr=0.03)
    for epoch in range(options.epochs):
        start = time.perf_counter()
        for batch in tqdm(train[torch.randperm(len(train))].split(65_536), unit="batch"):
            true, false = model(sampler.sample(g, g.nodes())[2][0], batch, corrupted(batch))
            optimizer.zero_grad()
            (softplus(-true) + softplus(false)).mean().backward()
            optimizer.step()
        print(f"epoch {epoch}: {time.perf_counter() - start:.1f} s")

    fakes = corrupted(facts[is_test])
    fakes = fakes[~torch.isin(keys(fakes), keys(facts)) & (fakes[:, 0] != fakes[:, 1])]
    asked = torch.cat([facts[is_test], fakes])
    with torch.no_grad():
        (scores,) = model(sampler.sample(g, g.nodes())[2][0], asked)
    results = pd.DataFrame(
        {"true": np.arange(len(asked)) < len(asked) - len(fakes), "score": scores}
    )
    by_effect = (
        rows for _, rows in results.groupby(asked[:, 2].numpy()) if rows.true.nunique() == 2
    )
    print(
        f"test AUROC: {np.mean([roc_auc_score(rows.true, rows.score) for rows in by_effect]):.3f}"
    )


if __name__ == "__main__":
    main()
