"""One hop with DGL's names and meanings."""

from typing import Any

from ..core.streams import stream_for
from ..engine.backends import backend_for
from ..engine.fanout import parse_fanout, resolve_fanout
from ..engine.hops import drawn_by, sample_layers
from ..engine.records import Onward
from ..engine.seeds import parse_seeds
from ..graphs.graph import Graph, checked_graph
from ..graphs.ops.derived import placed, with_ends, without_features
from .edge_values import Names
from .options import parse_options


def in_subgraph(graph: Graph, nodes: Any, *, output_device: Any = None) -> Graph:
    """All in-edges of `nodes`, as a graph over the same nodes."""
    return sample_neighbors(graph, nodes, -1, output_device=output_device, random_state=0)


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
    graph, names = checked_graph(g), Names(prob, mask, time)
    options = parse_options(edge_dir, replace, names, strict, window, temporal_strategy)
    fanouts = [resolve_fanout(parse_fanout(fanout), graph._schema, True, options.replace)]
    seeds, steps = parse_seeds(graph._topology, nodes), backend_for(graph._topology, backend)
    rule, device = options.rule(graph, seeds.nodes, exclude_edges, seed_time), steps.topology.device
    (layer,) = sample_layers(
        steps, seeds, fanouts, rule, Onward.EVERY_PICK, stream_for(random_state)
    )

    picks = layer.picks
    with device.activate():
        ends = layer.frontier.ids[drawn_by(steps, layer, rule.direction)], picks.neighbors
    graph = without_features(graph, copy_ndata, copy_edata)
    features = graph._edge_features.select(picks.edge_ids, picks.offsets, device, store_ids=True)
    frontier = with_ends(graph, ends if rule.direction == "out" else ends[::-1], features)
    return placed(frontier, output_device)
