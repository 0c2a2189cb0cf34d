"""GraphSAINT on Cora, with random walks and normalization."""

import statistics

import public_data
import saint_model
import torch

import cugraph_sampling as dgl

if __name__ == "__main__":
    options = public_data.arguments(__doc__, "cora", epochs=20, runs=True)
    g, scores = public_data.cora(options.data).add_self_loop(), []
    g.ndata["words"] = torch.nn.functional.normalize(g.ndata["words"])
    saint_model.store_mean_weights(g)
    sampler = dgl.SAINTSampler("walk", (600, 2), prefetch_ndata=["words"], normalize=True)
    for run in range(options.runs):
        torch.manual_seed(run)
        loader = dgl.DataLoader(g, range(4), sampler, random_state=run)
        model, split = saint_model.Model(g, "_N", 7, dropout=0.5), public_data.cora_split(g, run)
        scores.append(saint_model.train(model, loader, g.ndata["topic"], split, options.epochs))
    print(f"test accuracy: {statistics.mean(scores):.3f}")
