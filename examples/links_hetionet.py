"""Which drug treats which disease, on Hetionet, with the held-out treatments kept out of sight."""

import link_model
import public_data
import torch
from tqdm import trange

import cugraph_sampling as dgl

TREATS = "Compound", "CtD", "Disease"


def main() -> None:
    options = public_data.arguments(__doc__, "hetionet_sample", epochs=20)
    torch.manual_seed(0)
    dgl.seed(0)
    whole = public_data.hetionet(options.data)
    g, (drugs, diseases) = dgl.split_edges(whole, TREATS, [0.8, 0.2])
    negatives = dgl.negative_sampler.Uniform(5, filter_true=True)
    sampler = dgl.as_edge_prediction_sampler(dgl.NeighborSampler([10]), negative_sampler=negatives)
    edges = {TREATS: g.edges("eid", etype=TREATS)}
    loader = dgl.DataLoader(g, edges, sampler, batch_size=128, shuffle=True)
    model = link_model.Encoder(g, width=32, dropout=0.2)
    optimizer = link_model.Optimizer(model, lr=0.01)
    for _ in trange(options.epochs, unit="epoch"):
        link_model.train_epoch(model, optimizer, loader, TREATS)

    with torch.no_grad():
        seeds = {ntype: g.nodes(ntype) for ntype in TREATS[::2]}
        h = model.eval()(dgl.MultiLayerFullNeighborSampler(1).sample(g, seeds)[2][0])
    # Each held-out treatment is set against all diseases that its drug does not treat.
    ranks = dgl.nn.ranks(whole, TREATS, (drugs, diseases), h["Compound"][drugs], h["Disease"])
    others = g.num_nodes("Disease") - whole.out_degrees(drugs, TREATS)
    print(f"test AUROC: {(1 - (ranks - 1) / others).mean():.3f}")
    _, (best,) = dgl.nn.top_k(g, TREATS, drugs[:1], h["Compound"][drugs[:1]], h["Disease"], 3)
    print(*g.node_labels("Compound", drugs[:1]), "may also treat", *g.node_labels("Disease", best))


if __name__ == "__main__":
    main()
