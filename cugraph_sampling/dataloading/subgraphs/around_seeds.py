"""Samplers that give one induced subgraph round the seeds, for a model of any depth."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...core import draws
from ...core.arguments import whole_number
from ...core.devices import Array, to_host
from ...core.errors import InvalidTypeError, InvalidValueError
from ...core.grouping import group_by, groups_of, spread, to_global
from ...core.streams import next_stream, word
from ...engine.backends import backend_for
from ...engine.backends.protocol import Backend
from ...engine.fanout import parse_fanouts, resolve_fanout
from ...engine.hops import sample_layers
from ...engine.records import Nodes, Onward, Picks, Rule, Seeds
from ...engine.seeds import parse_seeds
from ...graphs.features.sets import NID
from ...graphs.graph import Graph, checked_graph
from ...graphs.ops.derived import induced
from ...sampling.edge_values import Names
from ...sampling.options import parse_options
from ..base import count_nodes
from ..delivery import FeatureNames
from .base import SubgraphSampler, as_positions, edges_among


class _AroundSeeds(SubgraphSampler, ABC):
    _options = parse_options("in", replace=False, names=Names())

    def sample(self, g: Graph, seed_nodes: Any, exclude_eids: Any = None) -> tuple[Any, Any, Graph]:
        """The input nodes, the output nodes, and the subgraph, whose first nodes are the seeds."""
        graph = checked_graph(g)
        seeds = parse_seeds(graph._topology, seed_nodes)
        steps = backend_for(graph._topology, self._backend)
        if seeds.repeats:
            raise InvalidValueError(
                "A subgraph's seeds must be distinct. Pass them through unique()."
            )
        rule = self._options.rule(graph, seeds.nodes, exclude_eids, None)
        nodes, edges = edges_among(
            steps, self._nodes(steps, seeds, rule, next_stream(self._streams))
        )
        if rule.excluded is not None:
            edges = _without(steps, edges, rule.excluded)
        subgraph = self._finish(induced(graph, nodes, edges, steps.topology.device), graph)
        sizes = dict(zip(graph.ntypes, np.diff(seeds.nodes.offsets).tolist(), strict=True))
        if isinstance(seed_nodes, Mapping):
            outputs = {t: subgraph.nodes[t].data[NID][: sizes[t]] for t in seed_nodes}
        else:
            outputs = subgraph.ndata[NID][: len(seeds.nodes.ids)]
        return subgraph.ndata[NID], outputs, subgraph

    def _count_ids(self, g: Graph, type_name: Any) -> int | None:
        return count_nodes(g, type_name)

    @abstractmethod
    def _nodes(self, steps: Backend, seeds: Seeds, rule: Rule, stream: int) -> Nodes: ...


class ShaDowKHopSampler(_AroundSeeds):
    """The subgraph induced by what `NeighborSampler` reaches (Zeng et al., 2021), as in DGL."""

    def __init__(
        self,
        fanouts: Any,
        replace: bool = False,
        prob: str | None = None,
        prefetch_node_feats: FeatureNames = None,
        prefetch_edge_feats: FeatureNames = None,
        output_device: Any = None,
        *,
        random_state: int | None = None,
        backend: str | None = None,
    ) -> None:
        prefetch = prefetch_node_feats, prefetch_edge_feats
        super().__init__(*prefetch, output_device, random_state, backend)
        self._fanouts = parse_fanouts(fanouts, "fanouts")[::-1]
        self._options = parse_options("in", replace, Names(prob))

    def _nodes(self, steps: Backend, seeds: Seeds, rule: Rule, stream: int) -> Nodes:
        fanouts = [
            resolve_fanout(f, steps.topology.schema, True, rule.replace) for f in self._fanouts
        ]
        reached = sample_layers(steps, seeds, fanouts, rule, Onward.ALL_NODES, stream)[-1].reached
        assert reached is not None
        return reached


class HGTSampler(_AroundSeeds):
    """A fixed number of new nodes per type and hop, as in HGT (Hu et al., 2020).

    `budgets` has, per hop from the seeds, a count for every node type or a dict by type. Each
    chosen node shares 1 among up to `fanout` of its in-neighbors of each edge type, and candidates
    are drawn without replacement in proportion to the square of what they have received.
    """

    def __init__(
        self,
        budgets: Sequence[int | Mapping[Any, int]],
        fanout: int = 50,
        *,
        prefetch_node_feats: FeatureNames = None,
        prefetch_edge_feats: FeatureNames = None,
        output_device: Any = None,
        random_state: int | None = None,
        backend: str | None = None,
    ) -> None:
        prefetch = prefetch_node_feats, prefetch_edge_feats
        super().__init__(*prefetch, output_device, random_state, backend)
        if not isinstance(budgets, list | tuple):
            raise InvalidTypeError(f"budgets takes a list with one entry per hop, not {budgets!r}.")
        self._budgets, self._fanout = list(budgets), whole_number(fanout, "fanout", least=-1)

    def _nodes(self, steps: Backend, seeds: Seeds, rule: Rule, stream: int) -> Nodes:
        graph, latest = steps.topology, seeds.nodes
        chosen = to_global(latest.ids, latest.offsets, graph.node_offsets, np)
        candidates: Array = np.empty(0, np.int64)
        scores: Array = np.empty(0)
        for hop, budget in enumerate(self._budgets):
            nodes, shares = self._shares(steps, latest, rule, word(stream, 2 * hop))
            candidates, rows = np.unique(np.append(candidates, nodes), return_inverse=True)
            scores = np.bincount(rows, np.append(scores, shares))
            unchosen = ~np.isin(candidates, chosen)
            candidates, scores = candidates[unchosen], scores[unchosen]

            types = groups_of(candidates, graph.node_offsets, np)
            order = np.lexsort(
                (draws.exponentials(word(stream, 2 * hop + 1), len(scores)) / scores**2, types)
            )
            ranks = np.arange(len(types)) - np.searchsorted(types, types)
            new = candidates[order[ranks < _counts(steps, budget)[types]]]
            chosen, latest = np.append(chosen, new), as_positions(graph, new)
        types = groups_of(chosen, graph.node_offsets, np)
        return as_positions(graph, chosen[group_by(types, len(graph.node_offsets), np)[0]])

    def _shares(self, steps: Backend, nodes: Nodes, rule: Rule, key: int) -> tuple[Array, Array]:
        """The global id of each pick, and 1 over the picks of its run."""
        graph = steps.topology
        fanouts = [resolve_fanout(self._fanout, graph.schema, True, False)]
        (layer,) = sample_layers(steps, Seeds(nodes, False), fanouts, rule, Onward.EVERY_PICK, key)
        picks = layer.picks
        rows, neighbors = to_host(picks.rows), to_host(picks.neighbors)
        types = spread(np.arange(len(graph.schema.triples)), picks.offsets, len(rows), np)
        sizes = np.unique(types * len(nodes.ids) + rows, return_counts=True)[1]
        bases = graph.node_offsets[graph.schema.source_types]
        return neighbors + bases[types], np.repeat(1 / sizes, sizes)


def _counts(steps: Backend, budget: Any) -> Array:
    schema = steps.topology.schema
    named = budget if isinstance(budget, Mapping) else dict.fromkeys(schema.node_types, budget)
    counts = np.zeros(len(schema.node_types), np.int64)
    for name, count in named.items():
        counts[schema.node_type(name)] = min(whole_number(count, "A budget", least=0), 2**62)
    return counts


def _without(steps: Backend, edges: Picks, excluded: Array) -> Picks:
    graph, xp = steps.topology, steps.topology.device.xp
    with graph.device.activate():
        ids = to_global(edges.edge_ids, edges.offsets, graph.edge_offsets, xp)
        kept = xp.flatnonzero(~xp.isin(ids, graph.device.put(excluded)))
        return edges.only(kept, graph.device)
