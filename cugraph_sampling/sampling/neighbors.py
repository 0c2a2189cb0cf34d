"""One hop with DGL's names and meanings."""

from typing import Any

from ..engine.arguments import edge_direction
from ..engine.backends import backend_for
from ..engine.fanout import parse_fanout, resolve_fanout
from ..engine.hops import drawn_by, sample_layers
from ..engine.records import Onward, Rule
from ..engine.seeds import parse_seeds
from ..engine.streams import stream_for
from ..engine.topology import Topology
from ..graphs.features import FeatureSet
from ..graphs.graph import Graph, checked_graph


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
    output_device: Any = None,
    random_state: int | None = None,
    backend: str | None = None,
) -> Graph:
    """Sample `fanout` edges of each type at `nodes`: positions, or a dict of them by type.

    The result is a graph over the same nodes, with the original edge ids in `edata[EID]`.
    """
    graph, rule = checked_graph(g), Rule(edge_direction(edge_dir), bool(replace))
    schema, node_offsets = graph._schema, graph._topology.node_offsets
    fanouts = [resolve_fanout(parse_fanout(fanout), schema, True, rule.replace)]
    seeds, steps = parse_seeds(graph._topology, nodes), backend_for(graph._topology, backend)
    stream, device = stream_for(random_state), steps.topology.device
    (layer,) = sample_layers(steps, seeds, fanouts, rule, Onward.EVERY_PICK, stream)

    picks = layer.picks
    with device.activate():
        ends = layer.frontier.ids[drawn_by(steps, layer, rule.direction)], picks.neighbors
    sources, destinations = ends if rule.direction == "out" else ends[::-1]
    node_features = graph._node_features if copy_ndata else FeatureSet("node", node_offsets, device)
    edge_features = (
        graph._edge_features if copy_edata else FeatureSet("edge", picks.offsets, device)
    )
    frontier = Graph(
        Topology(schema, node_offsets, picks.offsets, sources, destinations, device),
        node_features.to(device),
        edge_features.select(picks.edge_ids, picks.offsets, device, store_ids=True),
        graph._labels,
        library=graph._library,
    )
    return frontier if output_device is None else frontier.to(output_device)
