"""The main call, with cuGraph's names and meanings."""

from typing import Any

from ..core.arguments import edge_direction
from ..core.streams import stream_for
from ..engine.backends import backend_for
from ..engine.fanout import parse_fanouts, resolve_fanout
from ..engine.hops import sample_layers
from ..engine.records import Onward, Rule
from ..engine.seeds import parse_seeds
from ..graphs.graph import Graph, checked_graph
from .sample import Sample


def uniform_neighbor_sample(
    G: Graph,
    start_list: Any,
    fanout_vals: Any,
    with_replacement: bool = True,
    *,
    fanout_per_type: bool = False,
    edge_dir: str = "out",
    deduplicate_sources: bool = False,
    random_state: int | None = None,
    backend: str | None = None,
) -> Sample:
    """Sample edges hop by hop from the nodes `start_list`: labels, or a dict of them by type.

    `fanout_vals` has one fanout per hop, the seeds' first. An integer counts all edge types
    together, or each type with `fanout_per_type=True`; a dict or `Fanout` gives one per type.
    0 takes nothing and -1 every edge once.

    Each hop starts from every pick of the last, or with `deduplicate_sources` from each picked
    node once. `backend` is "cuda", "cpu" or "numpy", and by default follows the graph's device.
    The same `random_state` gives the same sample on all three.
    """
    graph, rule = checked_graph(G), Rule(edge_direction(edge_dir), bool(with_replacement))
    fanouts = [
        resolve_fanout(fanout, graph._schema, fanout_per_type, rule.replace)
        for fanout in parse_fanouts(fanout_vals, "fanout_vals")
    ]
    seeds = parse_seeds(graph._topology, start_list, graph._locate)
    onward = Onward.DISTINCT_PICKS if deduplicate_sources else Onward.EVERY_PICK
    steps = backend_for(graph._topology, backend)
    layers = sample_layers(steps, seeds, fanouts, rule, onward, stream_for(random_state))
    return Sample(graph, steps, rule.direction, layers)
