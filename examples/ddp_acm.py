"""The relational GNN of relational_acm.py, on several processes.

torchrun --standalone --nproc-per-node 2 examples/ddp_acm.py
"""

import statistics

import public_data
import torch
import torch.distributed as dist
from relational_acm import SAMPLER, Model, fit
from torch.nn.parallel import DistributedDataParallel

import cugraph_sampling as dgl


def train(g: dgl.Graph, split: list[torch.Tensor], run: int, epochs: int) -> float:
    torch.manual_seed(run * dist.get_world_size() + dist.get_rank())  # each its own dropout
    loader = dgl.DataLoader(
        g,
        {"paper": split[0]},
        SAMPLER,
        use_ddp=True,
        ddp_seed=run,
        batch_size=max(60 // dist.get_world_size(), 1),
        shuffle=True,
        random_state=run,
    )
    model = Model(g)
    # The last layer's outputs for authors and subjects reach no loss.
    together = DistributedDataParallel(model, find_unused_parameters=True)
    return fit(model, together, loader, split, epochs)


if __name__ == "__main__":
    options = public_data.arguments(__doc__, "acm", epochs=30, runs=True)
    dist.init_process_group("gloo")
    # For a large graph, save it once and call `load` here: the ranks then share its memory.
    graph, parts = public_data.acm(options.data), public_data.acm_split(options.data)
    scores = [train(graph, parts, run, options.epochs) for run in range(options.runs)]
    if dist.get_rank() == 0:
        print(f"test Micro-F1: {statistics.mean(scores):.3f}")
    dist.destroy_process_group()
