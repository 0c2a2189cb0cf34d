"""Each node's heaviest or lightest edges, as in DGL."""

from collections.abc import Hashable
from types import ModuleType

import numpy as np

from ..api.graph import Graph, as_graph, data_of
from ..core.aliases import DeviceLike, NodesLike
from ..core.devices import Array
from ..core.errors import InvalidValueError
from ..core.grouping import offsets_of
from ..core.ids import as_array, is_tensor
from ..engine.fanout import FanoutLike, parse_fanout, resolve_fanout
from ..engine.plan import Settings
from ..engine.rules import NextFrontier
from ..engine.seeds import parse_seeds
from ..graphs.contents import GraphData
from ..graphs.ops.derived import with_edges, without_features
from ..planning.options import parse_options, plan_for


def select_topk(
    g: Graph,
    k: FanoutLike,
    weight: Hashable,
    nodes: NodesLike | None = None,
    edge_dir: str = "in",
    ascending: bool = False,
    copy_ndata: bool = True,
    copy_edata: bool = True,
    output_device: DeviceLike | None = None,
) -> Graph:
    """The `k` edges of each type with the largest `weight` at `nodes`, or at all nodes.

    `k` is a number or a dict by edge type. Of equal weights, the lower edge id is taken. The result
    is a graph over the same nodes, with the original edge ids in `edata[EID]`.
    """
    graph = data_of(g)
    snapshot, xp = graph.snapshot, graph.device.xp
    most = resolve_fanout(parse_fanout(k), graph.schema, per_type=True, replace=False)
    if most.denominator:
        raise InvalidValueError("k cannot be a fraction. Give a number of edges.")
    if nodes is None:
        nodes = dict(zip(graph.schema.node_types, map(range, snapshot.node_counts), strict=True))
    settings = parse_options(Settings((-1,), edge_dir, next_frontier=NextFrontier.EVERY_PICK))
    picks = plan_for(graph, settings).run(parse_seeds(snapshot, nodes), 0).layers[0].picks
    parts = [xp.empty(0, np.int64)]
    with graph.device.activate():
        for t, count in enumerate(most.counts.tolist()):
            span = slice(*picks.offsets[t : t + 2].tolist())
            rows, ids = picks.rows[span], picks.edge_ids[span]
            if not (len(ids) and count):
                parts.append(ids[:0])
                continue
            order = _by_weight(_weights(graph, weight, t, ids), ascending, xp)
            order = order[xp.argsort(rows[order], kind="stable")]
            ranks = xp.arange(len(rows)) - xp.searchsorted(rows, rows)
            parts.append(ids[order if count < 0 else order[ranks < count]])
        chosen, offsets = xp.concatenate(parts), offsets_of(list(map(len, parts[1:])))
    kept = without_features(graph, copy_ndata, copy_edata)
    return as_graph(with_edges(kept, chosen, offsets, store_ids=True), output_device)


def _weights(graph: GraphData, name: Hashable, edge_type: int, ids: Array) -> Array:
    values = graph.edge_features.column(name, edge_type).load(ids)
    values = as_array(
        values.double() if is_tensor(values) and values.is_floating_point() else values
    )
    if values.dtype.kind not in "biufmM" or values.size != len(ids) or (values != values).any():
        raise InvalidValueError(
            f"The edge feature {name!r} of {graph.schema.triples[edge_type]!r} cannot be ranked. "
            "Give one number for each edge, and no NaN."
        )
    numbers = values.view(np.int64) if values.dtype.kind in "mM" else values
    return graph.device.put(numbers).reshape(-1)


def _by_weight(weights: Array, ascending: bool, xp: ModuleType) -> Array:
    if ascending:
        return xp.argsort(weights, kind="stable")
    return (len(weights) - 1 - xp.argsort(weights[::-1], kind="stable"))[::-1]
