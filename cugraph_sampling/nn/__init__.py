"""Layers that train on blocks and graphs. `cugraph_sampling.nn` stands in for `dgl.nn`.

They are built on `messages`. This folder may import `api` and everything below it.
"""

from ..core.absent import stands_in_for_dgl as _stands_in_for_dgl
from ..core.errors import import_extra as _import_extra

_import_extra("torch", "torch")
_stands_in_for_dgl(__name__)

from ..messages.tensors import BlockTensors  # noqa: E402
from . import functional, pytorch  # noqa: E402, F401
from .encoder import TableEncoder  # noqa: E402
from .exporting import export, flat_inputs  # noqa: E402
from .gnn import RelationalGNN  # noqa: E402
from .inference import infer  # noqa: E402
from .pytorch import *  # noqa: E402, F403
from .ranking import ranks, top_k  # noqa: E402
from .relational import RelationalConv  # noqa: E402

__all__ = [
    "BlockTensors",
    "RelationalConv",
    "RelationalGNN",
    "TableEncoder",
    "export",
    "flat_inputs",
    "infer",
    "ranks",
    "top_k",
]
__all__ += pytorch.__all__
