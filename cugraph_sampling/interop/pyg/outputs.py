"""From PyG's random state to the engine, and from the engine's batches to PyG's records."""

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch_geometric.loader.utils import index_select
from torch_geometric.sampler import HeteroSamplerOutput, SamplerOutput

from ...api.graph import data_of
from ...core.devices import Array
from ...core.grouping import group_by, spread
from ...core.keys import root_of
from ...core.threads import without_helpers
from ...engine.batch import Layer, Nodes, Picks
from ...engine.snapshot import Snapshot
from ...exports.pyg import PygTypes
from ...graphs.features.tensors import to_tensor
from .aliases import Output, PygData
from .inputs.base import Source
from .inputs.graphs import Outlined


def loader_options(given: Mapping[str, object]) -> dict[str, Any]:
    """Leave out the loader's own data set and function, which Lightning passes back to it."""
    return {name: value for name, value in given.items() if name not in ("dataset", "collate_fn")}


def in_torch_worker() -> contextlib.AbstractContextManager[object]:
    """Return the context of one batch. In a worker process it takes no helper threads."""
    is_worker = torch.utils.data.get_worker_info() is not None
    return without_helpers() if is_worker else contextlib.nullcontext()


@contextlib.contextmanager
def torch_key() -> Iterator[int]:
    """Give one batch its random key, from torch's state."""
    with in_torch_worker():
        yield root_of(int(torch.randint(2**63 - 1, ())))


def merged_hops(snapshot: Snapshot, layers: Sequence[Layer]) -> Picks:
    xp, hops = snapshot.device.xp, [layer.picks for layer in layers]
    types = np.arange(len(snapshot.schema.triples), dtype=np.uint16)
    with snapshot.device.activate():
        columns = [
            xp.concatenate([getattr(picks, name) for picks in hops])
            for name in ("rows", "neighbors", "edge_ids")
        ]
        if len(types) > 1 and len(hops) > 1:
            keys = xp.concatenate([spread(types, p.offsets, len(p.rows), xp) for p in hops])
            order = group_by(keys, len(types), xp)[0]
            columns = [column[order] for column in columns]
    return Picks(np.sum([picks.offsets for picks in hops], axis=0), *columns)


def counts_per_hop(layers: Sequence[Layer], hops: int) -> tuple[list[list[int]], list[list[int]]]:
    """Per node type the seeds and each hop's new nodes, and per edge type each hop's edges."""
    reached = [layers[0].frontier, *(layer.reached for layer in layers[:hops] if layer.reached)]
    nodes = np.diff([np.diff(part.offsets) for part in reached], axis=0, prepend=0)
    edges = np.array([np.diff(layer.picks.offsets) for layer in layers])[:hops]
    return nodes.T.tolist(), edges.T.tolist()


def output_of(
    types: PygTypes | None, nodes: Nodes, edges: Picks, counts: tuple[Any, Any]
) -> Output:
    def by_type(values: Any, offsets: Array, names: Sequence[Any]) -> Any:
        if values is None:
            return None
        parts = (
            values
            if isinstance(values, list)
            else to_tensor(values).split(np.diff(offsets).tolist())
        )
        return dict(zip(names, parts, strict=True)) if types else parts[0]

    per_node = nodes.offsets, types.nodes if types else ()
    per_edge = edges.offsets, types.edges if types else ()
    return (HeteroSamplerOutput if types else SamplerOutput)(
        node=by_type(nodes.ids, *per_node),
        row=by_type(edges.neighbors, *per_edge),
        col=by_type(edges.rows, *per_edge),
        edge=by_type(edges.edge_ids, *per_edge),
        batch=by_type(nodes.owners, *per_node),
        num_sampled_nodes=by_type(counts[0], *per_node),
        num_sampled_edges=by_type(counts[1], *per_edge),
    )


def subgraph_data(
    source: Source,
    nodes: Array,
    edges: Picks,
    by_source: bool = True,
    norms: tuple[Any, Any] | None = None,
    cuts_lists: bool = False,
) -> PygData:
    """Return the `Data` of a subgraph without types, with edges sorted by one end and the other.

    `norms` are GraphSAINT's, of the whole graph. In PyG only the clusters cut an attribute that is
    a list.
    """
    graph = data_of(source.graph).snapshot
    with graph.device.activate():
        nodes, edges = graph.device.put(nodes), edges.on(graph.device)
        ends = (edges.neighbors, edges.rows) if by_source else (edges.rows, edges.neighbors)
        order = graph.device.xp.argsort(ends[0] * graph.num_nodes + ends[1], kind="stable")
        edges = edges.taken(order, edges.offsets)
    columns = nodes, edges.neighbors, edges.rows, edges.edge_ids
    out = source.ordered(SamplerOutput(*map(to_tensor, columns)))
    whole = source.template()
    batch = copy.copy(whole)
    for name, values in whole.items():
        is_list = isinstance(values, list | tuple) or (
            isinstance(values, np.ndarray) and values.dtype.kind not in "biufc"
        )
        is_of_nodes = whole.is_node_attr(name)
        if name == "edge_index" or not (is_of_nodes or whole.is_edge_attr(name)):
            continue
        ids = out.node if is_of_nodes else out.edge
        if not is_list:
            ids = ids.cpu() if isinstance(values, np.ndarray) else ids.to(values.device)
            batch[name] = index_select(values, ids, whole.__cat_dim__(name, values))
        elif cuts_lists:
            batch[name] = [values[at] for at in ids.tolist()]
    batch.num_nodes, batch.edge_index = len(nodes), torch.stack([out.row, out.col])
    if norms is not None:
        batch.node_norm, batch.edge_norm = norms[0][out.node], norms[1][out.edge]
    if isinstance(source, Outlined):  # a `Data` can bring these along as attributes
        batch.n_id, batch.e_id = out.node, out.edge
    source.complete(batch, out)
    return batch
