"""DGL's layers, under the name by which many programs import them."""

from ..core.absent import stands_in_for_dgl
from .functional import edge_softmax
from .layers.attention import GATConv
from .layers.by_type import HeteroEmbedding, HeteroGraphConv, HeteroLinear
from .layers.convolution import GraphConv
from .layers.relations import RelGraphConv, WeightBasis
from .layers.sage import SAGEConv

__all__ = [
    "GATConv",
    "GraphConv",
    "HeteroEmbedding",
    "HeteroGraphConv",
    "HeteroLinear",
    "RelGraphConv",
    "SAGEConv",
    "WeightBasis",
    "edge_softmax",
]
stands_in_for_dgl(__name__)
