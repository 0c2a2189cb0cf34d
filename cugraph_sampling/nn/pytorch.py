"""DGL's layers, under the name by which many programs import them."""

from ..core.absent import stands_in_for_dgl
from .layers.attention import GATConv
from .layers.by_type import HeteroEmbedding, HeteroGraphConv, HeteroLinear
from .layers.convolution import GraphConv
from .layers.relations import RelGraphConv
from .layers.sage import SAGEConv

__all__ = [
    "GATConv",
    "GraphConv",
    "HeteroEmbedding",
    "HeteroGraphConv",
    "HeteroLinear",
    "RelGraphConv",
    "SAGEConv",
]
stands_in_for_dgl(__name__)
