"""Link prediction on FB15k-237: a relational encoder, DistMult scores, filtered MRR and Hits@10."""

import public_data
import torch
from link_model import Encoder, Optimizer
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

import cugraph_sampling as dgl

WIDTH, COLUMNS = 128, ["source", "type", "destination"]
SAMPLER = dgl.NeighborSampler([1])  # one neighbor for each of a node's relations


class Model(torch.nn.Module):
    def __init__(self, g: dgl.Graph) -> None:
        super().__init__()
        self.encoder = Encoder(g, WIDTH, dropout=0.2)
        # A vector per relation for asking after its tail, and another for its head.
        self.relations = torch.nn.Parameter(torch.randn(2, len(g.etypes), WIDTH))


def flat_edges(g: dgl.Graph) -> tuple[Tensor, Tensor]:
    """The ends of all edges, as two rows, and the numbers of their types."""
    parts = [g.edge_index(triple) for triple in g.canonical_etypes]
    return torch.cat(parts, 1), torch.repeat_interleave(torch.tensor([len(u) for u, _ in parts]))


def train_epoch(model: Model, optimizer: Optimizer, loader: dgl.DataLoader) -> None:
    for _, positive, negative, (block,) in tqdm(loader, unit="batch"):
        h, (ends, types) = model.train().encoder(block)["_N"], flat_edges(positive)
        rivals, loss = h.index_select(0, flat_edges(negative)[0][1]), torch.zeros(())
        for side in (0, 1):  # every fact is ranked against the whole batch's negatives
            queries = h.index_select(0, ends[side]) * model.relations[side].index_select(0, types)
            true = (queries * h.index_select(0, ends[1 - side])).sum(1)
            loss = loss + functional.softplus((queries @ rivals.T).logsumexp(1) - true).mean()
        optimizer.descend(loss)


@torch.no_grad()
def evaluate(model: Model, g: dgl.Graph, facts: dgl.Graph, known: dgl.Graph) -> Tensor:
    """The ranks of tails and of heads among all entities, with other true answers left out."""
    h, ranks = model.eval().encoder(SAMPLER.sample(g, g.nodes())[2][0])["_N"], []
    for triple in facts.canonical_etypes:
        u, v = facts.edges(etype=triple)
        for_tails, for_heads = model.relations[:, g.get_etype_id(triple)]
        ranks.append(dgl.nn.ranks(known, triple, (u, v), h[u] * for_tails, h))
        ranks.append(dgl.nn.ranks(known, known.reverse_etypes[triple], (v, u), h[v] * for_heads, h))
    return torch.cat(ranks)


def main() -> None:
    options = public_data.arguments(__doc__, "fb15k237", epochs=4)
    torch.manual_seed(0)
    paths = [next(options.data.glob(f"{split}.txt*")) for split in ("train", "valid", "test")]
    known = dgl.read_edgelist(paths, COLUMNS, add_reverse=True)
    g = dgl.read_edgelist(paths[0], COLUMNS, nodes=known.node_labels(), add_reverse=True)
    valid, test = (dgl.read_edgelist(path, COLUMNS, nodes=g.node_labels()) for path in paths[1:])
    sampler = dgl.as_edge_prediction_sampler(
        SAMPLER, exclude="reverse_types", negative_sampler=dgl.negative_sampler.Uniform(1)
    )
    forward = {t: g.edges("eid", etype=t) for t in g.canonical_etypes if str(t[1])[:4] != "rev_"}
    loader = dgl.DataLoader(g, forward, sampler, batch_size=2048, shuffle=True)
    optimizer = Optimizer(model := Model(g), lr=0.01)
    for epoch in range(options.epochs):
        train_epoch(model, optimizer, loader)
        print(f"epoch {epoch}: validation MRR {(1 / evaluate(model, g, valid, known)).mean():.3f}")
    ranks = evaluate(model, g, test, known)
    print(f"test MRR: {(1 / ranks).mean():.3f}, Hits@10: {(ranks <= 10).double().mean():.3f}")


if __name__ == "__main__":
    main()
