"""Whom a member of Bitcoin OTC rates next, from only the ratings made before that moment."""

import link_model
import public_data
import torch
from sklearn.metrics import roc_auc_score
from tqdm import trange

import cugraph_sampling as dgl


def main() -> None:
    options = public_data.arguments(__doc__, "bitcoin_otc", epochs=3)
    torch.manual_seed(0)
    dgl.seed(0)
    g = dgl.read_edgelist(
        options.data / "soc-sign-bitcoinotc.csv",
        ["source", "destination", "skip", "time"],
        add_reverse=True,
    )
    # A seed edge carries its own time, and only strictly earlier edges count. So nothing need
    # be hidden, and a rating that the other member gave before stays in sight.
    recent = dgl.NeighborSampler([10], time="time", window=30 * 86_400, temporal_strategy="last")
    sampler = dgl.as_edge_prediction_sampler(
        recent, exclude=None, negative_sampler=dgl.negative_sampler.DegreeWeighted(1)
    )
    in_time_order = g.edges["_E"].data["time"].argsort()
    past, future = in_time_order.tensor_split([int(0.85 * len(in_time_order))])
    loader = dgl.DataLoader(g, {"_E": past}, sampler, batch_size=512, shuffle=True)
    model = link_model.Encoder(g, width=32, dropout=0.1, aggregator="sum")
    # Most later members are new, so the model must rely on recent activity and not on who is who.
    model.embeddings.weight["_N"].requires_grad_(False).fill_(0.1)
    optimizer = link_model.Optimizer(model, lr=0.01)
    for _ in trange(options.epochs, unit="epoch"):
        link_model.train_epoch(model, optimizer, loader, "_E")
    with torch.no_grad():
        batches = dgl.DataLoader(g, {"_E": future}, sampler, batch_size=2048)
        scored = [link_model.pair_scores(model.eval(), batch, "_E") for batch in batches]
    scores, is_positive = map(torch.cat, zip(*scored, strict=True))
    print(f"test AUROC: {roc_auc_score(is_positive, scores):.3f}")


if __name__ == "__main__":
    main()
