"""GraphSAINT on ACM, with a budget per node type so that its 60 subjects are not drowned."""

import statistics

import public_data
import saint_model
import torch

import cugraph_sampling as dgl

if __name__ == "__main__":
    options = public_data.arguments(__doc__, "acm", epochs=20, runs=True)
    g, split, scores = public_data.acm(options.data), public_data.acm_split(options.data), []
    saint_model.store_mean_weights(g)
    roots = {"paper": 800, "author": 800, "subject": 120}
    sampler = dgl.SAINTSampler("walk", (roots, 2), normalize=True)
    for run in range(options.runs):
        torch.manual_seed(run)
        model, labels = saint_model.Model(g, "paper", 3, 0.5), g.nodes["paper"].data["label"]
        loader = dgl.DataLoader(g, range(4), sampler, random_state=run)
        scores.append(saint_model.train(model, loader, labels, split, options.epochs))
    print(f"test Micro-F1: {statistics.mean(scores):.3f}")
