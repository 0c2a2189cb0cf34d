"""Sample k neighbors of each edge type, on the GPU or on CPU threads."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import dataloading, distributed, sampling
from . import function as function
from . import random as random
from . import transforms as transforms
from . import utils as utils
from .api.block import Block
from .api.build import from_edgelist, from_tables, graph, heterograph
from .api.files import load, load_graphs, read_edgelist, save_graphs
from .api.graph import (
    Graph,
    add_edges,
    add_nodes,
    add_reverse_edges,
    add_self_loop,
    edge_subgraph,
    edge_type_subgraph,
    in_subgraph,
    node_subgraph,
    remove_edges,
    remove_nodes,
    remove_self_loop,
    reverse,
    to_simple,
)
from .api.transforms import (
    block_to_graph,
    compact_graphs,
    metapath_reachable_graph,
    norm_by_dst,
    to_bfloat16,
    to_bidirected,
    to_block,
    to_double,
    to_float,
    to_half,
    to_heterogeneous,
    to_homogeneous,
)
from .core import absent as _absent
from .core.errors import SamplingError
from .core.keys import seed
from .core.threads import get_num_threads, set_num_threads
from .dataloading import *  # noqa: F403
from .dataloading.batching.splits import split
from .dataloading.links.splits import split_edges
from .engine.fanout import Fanout
from .graphs.features.sets import EID, ETYPE, NID, NTYPE, SEED
from .growing.table_rows import Table
from .interop.sources import from_cugraph, from_dgl, from_networkx, from_pyg, from_scipy
from .predicting.predictor import Predictor
from .sampling.sample import Sample, to_blocks, uniform_neighbor_sample
from .transforms import AddReverse, BaseTransform, Compose, ToSimple
from .utils import apply_each

if _TYPE_CHECKING:
    from . import multiprocessing as multiprocessing
    from . import nn as nn
    from . import ops as ops

DGLGraph = DGLHeteroGraph = Graph  # for scripts' annotations and isinstance checks
DGLError = SamplingError
__version__ = "0.1.0"

# Modules such as `nn`, `random` and `utils` are left out, as `import *` would hide a user's own.
__all__ = [
    "EID",
    "ETYPE",
    "NID",
    "NTYPE",
    "SEED",
    "AddReverse",
    "BaseTransform",
    "Block",
    "Compose",
    "DGLError",
    "DGLGraph",
    "Fanout",
    "Graph",
    "Predictor",
    "Sample",
    "SamplingError",
    "Table",
    "ToSimple",
    "add_edges",
    "add_nodes",
    "add_reverse_edges",
    "add_self_loop",
    "apply_each",
    "block_to_graph",
    "compact_graphs",
    "dataloading",
    "distributed",
    "edge_subgraph",
    "edge_type_subgraph",
    "from_cugraph",
    "from_dgl",
    "from_edgelist",
    "from_networkx",
    "from_pyg",
    "from_scipy",
    "from_tables",
    "get_num_threads",
    "graph",
    "heterograph",
    "in_subgraph",
    "load",
    "load_graphs",
    "metapath_reachable_graph",
    "node_subgraph",
    "norm_by_dst",
    "read_edgelist",
    "remove_edges",
    "remove_nodes",
    "remove_self_loop",
    "reverse",
    "sampling",
    "save_graphs",
    "seed",
    "set_num_threads",
    "split",
    "split_edges",
    "to_bfloat16",
    "to_bidirected",
    "to_block",
    "to_blocks",
    "to_double",
    "to_float",
    "to_half",
    "to_heterogeneous",
    "to_homogeneous",
    "to_simple",
    "uniform_neighbor_sample",
]
__all__ += dataloading.__all__


def __getattr__(name: str) -> object:
    if name in ("multiprocessing", "nn", "ops"):  # these import torch
        return _import_module(f"{__name__}.{name}")
    raise _absent.absent_attribute(__name__, name)


_absent.stands_in_for_dgl(__name__)
