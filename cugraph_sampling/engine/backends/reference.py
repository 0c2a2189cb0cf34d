"""The plain NumPy backend, written from docs/sampling.md. It judges the kernels."""

from collections import Counter
from collections.abc import Iterator
from itertools import count

import numpy as np

from ..devices import Array
from ..grouping import offsets_of
from ..records import Frontier, Hop, Nodes, Picks
from ..streams import word
from .protocol import Backend


def below(key: int, draw: int, bound: int) -> int:
    for attempt in count():
        bits = word(key, draw + attempt * 2**40)
        if bound <= 2**32:
            value, rest = divmod((bits >> 32) * bound, 2**32)
            if rest >= 2**32 % bound:
                return value
        elif bits >= 2**64 % bound:
            return bits % bound
    raise AssertionError("unreachable")


def take_count(fanout: int, degree: int, replace: bool) -> int:
    if fanout == -1 or degree == 0:
        return degree
    return fanout if replace else min(fanout, degree)


def uniform_ranks(key: int, degree: int, fanout: int, replace: bool) -> list[int]:
    if replace and fanout != -1:
        return [below(key, draw, degree) for draw in range(fanout)]
    if fanout == -1 or fanout >= degree:
        return list(range(degree))
    ranks: dict[int, None] = {}
    for draw, top in enumerate(range(degree - fanout, degree)):
        rank = below(key, draw, top + 1)
        ranks[top if rank in ranks else rank] = None
    return list(ranks)


class ReferenceBackend(Backend):
    def pick(self, frontier: Frontier, hop: Hop) -> Picks:
        replace = hop.rule.replace
        runs = list(self._runs(frontier, hop))
        self.require_room(sum(take_count(k, len(edges), replace) for _, _, k, edges in runs))
        rows: list[int] = []
        picked: list[int] = []
        for row, key, fanout, edges in runs:
            ranks = uniform_ranks(key, len(edges), fanout, replace)
            rows += [row] * len(ranks)
            picked += edges[ranks].tolist()
        edges = np.array(picked, np.int64)
        types = self._types_of(edges)
        order = np.argsort(types, kind="stable")
        return Picks(
            offsets_of(np.bincount(types, minlength=len(self.topology.schema.triples))),
            np.array(rows, np.int64)[order],
            self.topology.ends(hop.rule.direction)[1][edges[order]].astype(np.int64),
            (edges - self.topology.edge_offsets[types])[order],
        )

    def number(self, known: Nodes, found: Nodes, found_types: Array) -> tuple[Nodes, Array]:
        lists: list[list[int]] = [[] for _ in self.topology.schema.node_types]
        first_row: dict[tuple[int, int], int] = {}
        for node_type, row, node in _members(known):
            first_row.setdefault((node_type, node), row)
            lists[node_type].append(node)
        rows = []
        for group, _, node in _members(found):
            node_type = int(found_types[group])
            if (node_type, node) not in first_row:
                first_row[node_type, node] = len(lists[node_type])
                lists[node_type].append(node)
            rows.append(first_row[node_type, node])
        ids = np.array([node for nodes in lists for node in nodes], np.int64)
        return Nodes(ids, offsets_of([len(nodes) for nodes in lists])), np.array(rows, np.int64)

    def occurrences(self, nodes: Nodes) -> Array:
        seen, earlier = Counter[tuple[int, int]](), []
        for node_type, _, node in _members(nodes):
            earlier.append(seen[node_type, node])
            seen[node_type, node] += 1
        return np.array(earlier, np.int64)

    def _runs(self, frontier: Frontier, hop: Hop) -> Iterator[tuple[int, int, int, Array]]:
        """The row, key, fanout and global edge ids of each run that is drawn from."""
        for index, (node_type, row, position) in enumerate(_members(frontier.nodes)):
            if frontier.skip is not None and row < frontier.skip[node_type]:
                continue
            node = int(self.topology.node_offsets[node_type]) + position
            salt = 0 if frontier.salts is None else int(frontier.salts[index])
            edges = self._edges_of(node, hop.rule.direction)
            types = np.zeros(len(edges), int) if hop.fanout.pooled else self._types_of(edges)
            for edge_type in np.unique(types).tolist():
                key = word(word(hop.key, node), salt * 2**16 + edge_type)
                yield row, key, int(hop.fanout.counts[edge_type]), edges[types == edge_type]

    def _edges_of(self, node: int, direction: str) -> Array:
        def sort_by_node() -> tuple[Array, Array]:
            graph = self.topology
            bases = graph.node_offsets[graph.schema.ends(direction)[0]]
            nodes = graph.ends(direction)[0] + np.repeat(bases, np.diff(graph.edge_offsets))
            order = np.argsort(nodes, kind="stable")
            return nodes[order], order

        nodes, order = self.topology.derived(("reference", direction), sort_by_node)
        return order[np.searchsorted(nodes, node) : np.searchsorted(nodes, node + 1)]

    def _types_of(self, edges: Array) -> Array:
        return np.searchsorted(self.topology.edge_offsets, edges, side="right") - 1


def _members(nodes: Nodes) -> Iterator[tuple[int, int, int]]:
    """The group, row and id of each node."""
    for group in range(len(nodes.offsets) - 1):
        ids = nodes.ids[nodes.offsets[group] : nodes.offsets[group + 1]]
        for row, node in enumerate(ids.tolist()):
            yield group, row, node
