"""Sample k neighbors of each edge type, on the GPU or on CPU threads."""

from . import dataloading, sampling
from .dataloading import NeighborSampler
from .engine.errors import NotOursError as _NotOursError
from .engine.errors import SamplingError
from .engine.fanout import Fanout
from .engine.streams import seed
from .engine.threads import get_num_threads, set_num_threads
from .graphs.block import Block
from .graphs.builders import graph, heterograph
from .graphs.features import EID, NID
from .graphs.graph import Graph
from .graphs.tables import from_edgelist
from .io import read_edgelist
from .sampling.blocks import to_blocks
from .sampling.sample import Sample
from .sampling.uniform import uniform_neighbor_sample

__version__ = "0.1.0"

__all__ = [
    "EID",
    "NID",
    "Block",
    "Fanout",
    "Graph",
    "NeighborSampler",
    "Sample",
    "SamplingError",
    "dataloading",
    "from_edgelist",
    "get_num_threads",
    "graph",
    "heterograph",
    "read_edgelist",
    "sampling",
    "seed",
    "set_num_threads",
    "to_blocks",
    "uniform_neighbor_sample",
]


def __getattr__(name: str) -> object:
    if name in ("nn", "data", "function"):
        raise _NotOursError(f"dgl.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
