"""Convert to and from DGL."""

import importlib
import warnings
from typing import Any

from ..core.errors import InvalidTypeError, MissingExtraError
from ..core.ids import is_tensor
from ..graphs.build.arrays import heterograph
from ..graphs.graph import Graph
from ..graphs.typed_edges import TypedEdges


def from_dgl(g: Any) -> Graph:
    """A DGL graph's structure, copied, and its features, shared."""
    if getattr(g, "is_block", True):
        raise InvalidTypeError(f"from_dgl takes a whole DGL graph, not a {type(g).__name__}.")
    graph = heterograph(
        {triple: g.edges(etype=triple) for triple in g.canonical_etypes},
        {ntype: g.num_nodes(ntype) for ntype in g.ntypes},
        device=g.device,
    )
    for ntype in g.ntypes:
        graph.nodes[ntype].data.update(g.nodes[ntype].data)
    for triple in g.canonical_etypes:
        graph.edges[triple].data.update(g.edges[triple].data)
    return graph


def to_dgl(own: TypedEdges) -> Any:
    try:
        dgl = importlib.import_module("dgl")
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            "to_dgl needs DGL, which is not installed. Install it, or feed a PyG layer with "
            "edge_index(etype)."
        ) from error
    triples = {triple: tuple(map(str, triple)) for triple in own.canonical_etypes}
    edges = {named: own.edges(etype=triple) for triple, named in triples.items()}
    sources = {str(ntype): own.num_src_nodes(ntype) for ntype in own.ntypes}
    if own.is_block:
        destinations = {str(ntype): own.num_dst_nodes(ntype) for ntype in own.ntypes}
        result = dgl.create_block(edges, sources, destinations)
        sides = [(own.srcnodes, result.srcnodes), (own.dstnodes, result.dstnodes)]
    else:
        result = dgl.heterograph(edges, sources)
        sides = [(own.srcnodes, result.nodes)]
    for ours, theirs in sides:
        for ntype in own.ntypes:
            _copy(ours[ntype].data, theirs[str(ntype)].data, own.device)
    for triple, named in triples.items():
        _copy(own.edges[triple].data, result.edges[named].data, own.device)
    return result


def _copy(ours: Any, theirs: Any, device: Any) -> None:
    for name, values in ours.items():
        if is_tensor(values):
            theirs[name] = values.to(device)
        else:
            warnings.warn(f"DGL holds only tensors, so {name!r} is left out.", stacklevel=4)
