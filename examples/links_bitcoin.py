"""Whom a member of Bitcoin OTC rates next, from only the ratings made before that moment."""

import link_model
import public_data
import torch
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
    model.embeddings[0].requires_grad_(False).fill_(0.1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in trange(options.epochs, unit="epoch"):
        link_model.train_epoch(model, optimizer, loader, "_E")
    with torch.no_grad():
        batches = dgl.DataLoader(g, {"_E": future}, sampler, batch_size=2048)
        score = link_model.auroc(link_model.pair_scores(model.eval(), b, "_E") for b in batches)
    print(f"test AUROC: {score:.3f}")


if __name__ == "__main__":
    main()
