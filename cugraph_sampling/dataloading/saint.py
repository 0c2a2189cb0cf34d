"""GraphSAINT (Zeng et al., 2020), with its normalization, on typed graphs too."""

from typing import Any, NamedTuple

import numpy as np

from ..engine.arguments import whole_number
from ..engine.backends import backend_for
from ..engine.backends.protocol import Backend
from ..engine.devices import Array, to_host
from ..engine.grouping import spread, to_global
from ..engine.records import Nodes, Picks
from ..engine.streams import next_stream, word
from ..graphs.derived import induced
from ..graphs.features import Feature, Rows
from ..graphs.graph import Graph, checked_graph
from ..graphs.lazy import FeatureNames
from .saint_draws import SaintDraw
from .subgraph import SubgraphSampler, as_positions, edges_among


class _Drawn(NamedTuple):
    global_nodes: Array
    nodes: Nodes
    edges: Picks


class _Tally(NamedTuple):
    """How many of the presampled subgraphs held each node and each edge."""

    subgraphs: int
    nodes: Array
    edges: Array


class SAINTSampler(SubgraphSampler):
    """Each call draws nodes, and gives their induced subgraph with `NID` and `EID`.

    "node" draws `budget` nodes in proportion to out-degree (at least 1). "edge" draws `budget`
    edges in proportion to 1/out-degree(source) + 1/in-degree(destination), within their type.
    "walk" takes `(roots, length)`. A count may be a dict by node type, or for "edge" by edge type.
    `cache` keeps the probabilities with the graph.

    `normalize` adds `edata["edge_norm"]`, by which to multiply each message, and
    `ndata["node_norm"]`, by which to multiply each node's loss before summing. They are estimated
    once per graph from subgraphs that hold `coverage` times as many nodes as the graph.
    """

    def __init__(
        self,
        mode: str,
        budget: Any,
        cache: bool = True,
        prefetch_ndata: FeatureNames = None,
        prefetch_edata: FeatureNames = None,
        output_device: Any = "cpu",
        *,
        normalize: bool = False,
        coverage: int = 50,
        random_state: int | None = None,
        backend: str | None = None,
    ) -> None:
        super().__init__(prefetch_ndata, prefetch_edata, output_device, random_state, backend)
        self._draw, self.cache, self.normalize = SaintDraw.parse(mode, budget), cache, normalize
        self._coverage = whole_number(coverage, "coverage", least=1)

    def sample(self, g: Graph, indices: Any = None) -> Graph:
        """`indices` are ignored, as in DGL; a loader's ids only set the steps per epoch."""
        graph = checked_graph(g)
        steps, kept = backend_for(graph._topology, self._backend), graph._topology.cache
        if self.cache:
            running = kept.get(
                ("saint", self._draw.mode), lambda: self._draw.running_weights(graph)
            )
        else:
            running = self._draw.running_weights(graph)
        drawn = self._subgraph(graph, steps, running, next_stream(self._streams))
        subgraph = induced(graph, drawn.nodes, drawn.edges, steps.topology.device)
        if self.normalize:
            key = "saint tally", self._draw, self._coverage
            tally = kept.get(key, lambda: self._presample(graph, steps, running))
            _add_norms(subgraph, graph, drawn, tally)
        return self._finish(subgraph, graph)

    def _subgraph(self, graph: Graph, steps: Backend, running: Array | None, key: int) -> _Drawn:
        nodes = self._draw.nodes(graph, steps, running, key)
        return _Drawn(nodes, *edges_among(steps, as_positions(graph._topology, nodes)))

    def _presample(self, graph: Graph, steps: Backend, running: Array | None) -> _Tally:
        """Its streams are fixed, so that it does not matter which batch or thread runs it."""
        from rich.console import Console
        from rich.progress import Progress

        nodes, edges = np.zeros(graph.num_nodes(), np.int32), np.zeros(graph.num_edges(), np.int32)
        wanted, seen, subgraphs = self._coverage * len(nodes), 0, 0
        with Progress(console=Console(stderr=True), redirect_stdout=False) as progress:
            task = progress.add_task("GraphSAINT presampling", total=wanted)
            while seen < wanted:
                drawn = self._subgraph(graph, steps, running, word(0, subgraphs))
                nodes[drawn.global_nodes] += 1
                edges[_global_edges(graph, drawn.edges)] += 1
                subgraphs, seen = subgraphs + 1, seen + (len(drawn.global_nodes) or wanted)
                progress.update(task, completed=seen)
        return _Tally(subgraphs, nodes, edges)


def _global_edges(graph: Graph, edges: Picks) -> Array:
    return to_global(to_host(edges.edge_ids), edges.offsets, graph._topology.edge_offsets, np)


def _add_norms(subgraph: Graph, graph: Graph, drawn: _Drawn, tally: _Tally) -> None:
    """The subgraph at hand counts as one more. That removes the bias of 1/count, and zeros."""
    offsets, rows = drawn.nodes.offsets, to_host(drawn.edges.rows)
    held = tally.nodes[drawn.global_nodes] + 1.0
    sizes = spread(np.diff(graph._topology.node_offsets), offsets, len(held), np)
    firsts = spread(offsets[graph._schema.destination_types], drawn.edges.offsets, len(rows), np)
    edge_norms = held[firsts + rows] / (tally.edges[_global_edges(graph, drawn.edges)] + 1)
    for features, name, norms in (
        (subgraph._node_features, "node_norm", (tally.subgraphs + 1) / (held * sizes)),
        (subgraph._edge_features, "edge_norm", edge_norms),
    ):
        features.features[name] = Feature(Rows(norms.astype(np.float32), features.offsets))
