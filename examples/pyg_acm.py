"""A stock PyG `to_hetero` model on ACM. Only the loader's import differs from a PyG script."""

from typing import Any

import public_data
import torch
from torch.nn import functional
from torch_geometric.data import HeteroData
from torch_geometric.nn import SAGEConv, to_hetero
from tqdm import trange

from cugraph_sampling.interop.pyg import NeighborLoader


class Sage(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = SAGEConv((-1, -1), 64), SAGEConv((-1, -1), 3)
        self.dropout = torch.nn.Dropout(0.5)

    def forward(self, x: Any, edge_index: Any) -> Any:
        return self.second(self.dropout(self.first(x, edge_index).relu()), edge_index)


if __name__ == "__main__":
    options = public_data.arguments(__doc__, "acm", epochs=30)
    torch.manual_seed(0)
    g, (train, _, test) = public_data.acm(options.data), public_data.acm_split(options.data)
    data = HeteroData()
    for ntype in g.ntypes:
        data[ntype].x = g.nodes[ntype].data.get("words", torch.ones(g.num_nodes(ntype), 1))
    for etype in g.canonical_etypes:
        data[etype].edge_index = g.edge_index(etype)
    data["paper"].y = g.nodes["paper"].data["label"]

    loader = NeighborLoader(data, [15, 15], ("paper", train), batch_size=60, shuffle=True)
    model = to_hetero(Sage(), data.metadata())
    model(data.x_dict, data.edge_index_dict)  # sizes the lazy layers
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005, weight_decay=1e-3)
    for _ in trange(options.epochs, unit="epoch"):
        for batch in loader:
            seeds = batch["paper"].batch_size
            logits = model(batch.x_dict, batch.edge_index_dict)["paper"][:seeds]
            optimizer.zero_grad()
            functional.cross_entropy(logits, batch["paper"].y[:seeds]).backward()
            optimizer.step()
    guesses = model.eval()(data.x_dict, data.edge_index_dict)["paper"].argmax(1)
    print(f"test Micro-F1: {(guesses == data['paper'].y)[test].float().mean():.3f}")
