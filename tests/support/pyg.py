"""PyG graphs for the loaders' tests."""

import torch
from torch_geometric.data import Data, HeteroData


def hetero_data(g, time_on=None):
    data, generator = HeteroData(), torch.Generator().manual_seed(0)
    for ntype in g.ntypes:
        data[ntype].x = torch.rand(g.num_nodes(ntype), 2, generator=generator)
        if time_on == "nodes":
            data[ntype].time = torch.randint(6, (g.num_nodes(ntype),), generator=generator)
    for number, triple in enumerate(g.canonical_etypes):
        data[triple].edge_index = g.edge_index(triple)
        if number % 2:
            data[triple].edge_attr = torch.arange(g.num_edges(triple)) + 0.5
        if time_on == "edges":
            data[triple].time = torch.randint(6, (g.num_edges(triple),), generator=generator)
    return data


def data_g(**attributes):
    index = torch.tensor([[1, 2, 3, 4, 0, 2], [0, 0, 0, 0, 1, 1]])
    tensors = {name: torch.tensor(values) for name, values in attributes.items()}
    return Data(edge_index=index, x=torch.arange(7.0)[:, None], **tensors)


def fields(batch):
    def plain(value):
        return value.tolist() if isinstance(value, torch.Tensor) else value

    return [(s._key, {name: plain(value) for name, value in s.items()}) for s in batch.stores]


def first_batch(loader, seed=0):
    torch.manual_seed(seed)
    return next(iter(loader))


def named_fields(batch):
    """As `fields`, in any order of the types."""
    return dict(fields(batch))
