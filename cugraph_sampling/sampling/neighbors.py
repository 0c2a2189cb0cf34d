"""One hop with DGL's names and meanings."""

from typing import Any

from ..core.keys import key_for
from ..engine.batch import Nodes
from ..engine.fanout import parse_fanout
from ..engine.hops import drawn_by
from ..engine.plan import Settings
from ..engine.rules import Onward
from ..engine.seeds import parse_seeds
from ..graphs.features.sets import EID, Selection
from ..graphs.features.values import Rows
from ..graphs.graph import Graph, data_of
from ..graphs.ops.derived import compacted, handed_out, with_edges, with_ends, without_features
from .edge_values import Names
from .options import parse_options, prepare


def in_subgraph(
    graph: Graph,
    nodes: Any,
    *,
    relabel_nodes: bool = False,
    store_ids: bool = True,
    output_device: Any = None,
) -> Graph:
    """All in-edges of `nodes`, over the same nodes, or with `relabel_nodes` over their ends."""
    result = data_of(sample_neighbors(graph, nodes, -1, random_state=0))
    if not store_ids:
        ids = result.edge_features.features[EID].rows
        assert isinstance(ids, Rows)
        result = with_edges(data_of(graph), ids.flat, ids.offsets, store_ids=False)
    if relabel_nodes:
        (result,) = compacted([result], Nodes.none(result.schema), store_ids)[0]
    return handed_out(result, output_device)


def sample_neighbors(
    g: Graph,
    nodes: Any,
    fanout: Any,
    edge_dir: str = "in",
    prob: str | None = None,
    replace: bool = False,
    copy_ndata: bool = True,
    copy_edata: bool = True,
    *,
    exclude_edges: Any = None,
    output_device: Any = None,
    mask: str | None = None,
    time: str | None = None,
    seed_time: Any = None,
    strict: bool = False,
    window: Any = None,
    temporal_strategy: str = "uniform",
    random_state: int | None = None,
    backend: str | None = None,
) -> Graph:
    """Sample `fanout` edges of each type at `nodes`: positions, or a dict of them by type.

    The result is a graph over the same nodes, with the original edge ids in `edata[EID]`. The
    edges `exclude_edges` are not eligible, so a node gets its full fanout from the rest. The other
    options are `NeighborSampler`'s.
    """
    graph, fanouts, names = data_of(g), (parse_fanout(fanout),), Names(prob, mask, time)
    settings = Settings(fanouts, edge_dir, replace, Onward.EVERY_PICK, backend=backend)
    options = parse_options(settings, names, strict, window, temporal_strategy)
    may_stay = options.names.time is None and options.settings.backend in (None, "cuda")
    seeds = parse_seeds(graph.snapshot, nodes, may_stay=may_stay)
    plan, restrictions, _ = prepare(graph, options, seeds.nodes, exclude_edges, seed_time)
    (layer,) = plan.run(seeds, key_for(random_state), restrictions).layers
    picks, device = layer.picks, plan.snapshot.device
    with device.activate():
        ends = layer.frontier.ids[drawn_by(plan.snapshot, layer, edge_dir)], picks.neighbors
    graph = without_features(graph, copy_ndata, copy_edata)
    features = Selection(graph.edge_features, picks.stored_edge_ids, picks.offsets, device)
    frontier = with_ends(graph, ends if edge_dir == "out" else ends[::-1], features)
    return handed_out(frontier, output_device)
