"""The plain NumPy backend, written from docs/reference/generator.md. It judges the kernels."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from ....core.devices import Array
from ....core.grouping import offsets_of
from ....core.keys import word
from ....core.times import TIMELESS
from ...batch import Nodes, Picks
from ...rules import EdgeValues, Frontier, Hop, Rule, Walk
from ...snapshot import Snapshot, per_snapshot
from ..protocol import Backend, require_room
from .rules import RULES, PlainRun
from .walks import walk_edges


class ReferenceBackend(Backend):
    def pick(self, frontier: Frontier, hop: Hop) -> Picks:
        runs = list(self._runs(frontier, hop))
        require_room(self.snapshot.device, sum(run.take for _, run in runs))
        drawers: list[int] = []
        picked: list[int] = []
        for index, run in runs:
            drawers += [index] * run.take
            picked += run.eligible if run.takes_all else RULES[hop.rule.method](run)
        edges, indices = np.array(picked, np.int64), np.array(drawers, np.int64)
        rows = np.array([row for _, row, _ in _members(frontier.nodes)], np.int64)
        owners = frontier.nodes.owners
        types = self._types_of(edges)
        order = np.argsort(types, kind="stable")
        return Picks(
            offsets_of(np.bincount(types, minlength=len(self.snapshot.schema.triples))),
            rows[indices[order]],
            self.snapshot.ends(hop.rule.direction)[1][edges[order]].astype(np.int64),
            (edges - self.snapshot.edge_offsets[types])[order],
            None if owners is None else owners[indices[order]],
        )

    def relabel(self, known: Nodes, found: Nodes, found_types: Array) -> tuple[Nodes, Array]:
        lists: list[list[tuple[int, int]]] = [[] for _ in self.snapshot.schema.node_types]
        first_row: dict[tuple[int, tuple[int, int]], int] = {}
        for (node_type, row, node), owner in zip(_members(known), _owners(known), strict=True):
            first_row.setdefault((node_type, (node, owner)), row)
            lists[node_type].append((node, owner))
        rows = []
        for (group, _, node), owner in zip(_members(found), _owners(found), strict=True):
            node_type = int(found_types[group])
            rows.append(first_row.setdefault((node_type, (node, owner)), len(lists[node_type])))
            if rows[-1] == len(lists[node_type]):
                lists[node_type].append((node, owner))
        ids, owners = (
            np.array([p for pairs in lists for p in pairs], np.int64).reshape(-1, 2).T.copy()
        )
        offsets = offsets_of([len(pairs) for pairs in lists])
        reached = Nodes(ids, offsets, None if found.owners is None else owners)
        return reached, np.array(rows, np.int64)

    def occurrences(self, nodes: Nodes) -> Array:
        seen, earlier = Counter[tuple[int, int]](), []
        for node_type, _, node in _members(nodes):
            earlier.append(seen[node_type, node])
            seen[node_type, node] += 1
        return np.array(earlier, np.int64)

    def fill_walks(self, walk: Walk, traces: Array, edge_ids: Array) -> None:
        graph = self.snapshot

        def out_edges(node: int) -> list[tuple[int, int, int]]:
            edges = self._edges_of(node, "out").tolist()
            return [(int(self._types_of(e)), e, self._neighbor(e, "out")) for e in edges]

        for walker in range(len(traces)):
            for step, (t, edge, node) in enumerate(walk_edges(walk, walker, out_edges)):
                if walk.edge_types[step] != -1:
                    node -= graph.node_offsets[graph.schema.destination_types[t]]
                    edge -= graph.edge_offsets[t]
                traces[walker, step + 1], edge_ids[walker, step : step + 1] = node, edge

    def _neighbor(self, edge: int, direction: str) -> int:
        graph = self.snapshot
        base = graph.node_offsets[graph.schema.ends(direction)[1][self._types_of(edge)]]
        return int(base + graph.ends(direction)[1][edge])

    def _runs(self, frontier: Frontier, hop: Hop) -> Iterator[tuple[int, PlainRun]]:
        """Each run that is drawn from, after its index in the flat frontier."""
        graph, rule, owners = self.snapshot, hop.rule, _owners(frontier.nodes)
        excluded = set() if rule.excluded is None else set(rule.excluded.tolist())
        neighbor = partial(self._neighbor, direction=rule.direction)
        for index, (node_type, row, position) in enumerate(_members(frontier.nodes)):
            if frontier.skip is not None and row < frontier.skip[node_type]:
                continue
            node = int(graph.node_offsets[node_type]) + position
            salt = 0 if frontier.salts is None else int(frontier.salts[index])
            edges = self._edges_of(node, rule.direction)
            types = np.zeros(len(edges), int) if hop.fanout.pooled else self._types_of(edges)
            for t in np.unique(types).tolist():
                whole = _in_run_order(edges[types == t].tolist(), rule.values)
                timely = [e for e in whole if _is_in_time(e, t, rule, owners[index])]
                eligible = [e for e in timely if e not in excluded]
                key = word(word(hop.key, node), salt * 2**16 + t)
                yield (
                    index,
                    PlainRun(hop, int(hop.fanout.counts[t]), key, whole, eligible, neighbor),
                )

    def _edges_of(self, node: int, direction: str) -> Array:
        nodes, order = _sorted_by_node(self.snapshot, direction)
        return order[np.searchsorted(nodes, node) : np.searchsorted(nodes, node + 1)]

    def _types_of(self, edges: Array | int) -> Array:
        return np.searchsorted(self.snapshot.edge_offsets, edges, side="right") - 1


@per_snapshot
def _sorted_by_node(graph: Snapshot, direction: str) -> tuple[Array, Array]:
    """The global id of the node that samples each edge, in order, and the edges in that order."""
    bases = graph.node_offsets[graph.schema.ends(direction)[0]]
    nodes = graph.ends(direction)[0] + np.repeat(bases, np.diff(graph.edge_offsets))
    order = np.argsort(nodes, kind="stable")
    return nodes[order], order


def _members(nodes: Nodes) -> Iterator[tuple[int, int, int]]:
    """The group, row and id of each node."""
    for group in range(len(nodes.offsets) - 1):
        ids = nodes.ids[nodes.offsets[group] : nodes.offsets[group + 1]]
        for row, node in enumerate(ids.tolist()):
            yield group, row, node


def _owners(nodes: Nodes) -> list[int]:
    return [0] * len(nodes.ids) if nodes.owners is None else list(nodes.owners.tolist())


def _in_run_order(edges: list[int], values: EdgeValues | None) -> list[int]:
    if values and values.eligible is not None:
        edges = [edge for edge in edges if values.eligible[edge]]
    if values and values.times is not None:
        edges = sorted(edges, key=values.times.__getitem__)
    return edges


def _is_in_time(edge: int, edge_type: int, rule: Rule, owner: int) -> bool:
    if not rule.values or rule.values.times is None or rule.latest is None:
        return True
    time, window = rule.values.times[edge], 0 if rule.windows is None else rule.windows[edge_type]
    too_early = rule.earliest is not None and window >= 0 and time < rule.earliest[window][owner]
    return bool(time == TIMELESS or not (too_early or time > rule.latest[owner]))
