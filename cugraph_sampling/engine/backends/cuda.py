"""The backend that runs Numba CUDA kernels on CuPy memory, with one read-back per hop."""

from dataclasses import replace
from typing import Any

import numpy as np

from cugraph_sampling_kernels import records as kernel
from cugraph_sampling_kernels.cuda import expand, relabel, walks
from cugraph_sampling_kernels.cuda.runtime import Kernel, wrap_stream

from ..devices import Array, to_host
from ..grouping import group_by, groups_of, offsets_of, spread
from ..records import Hop, Layer, Nodes, Picks, Walk
from ..topology import Topology
from .compiled import CompiledBackend


class CudaBackend(CompiledBackend):
    def draw(self, inputs: kernel.Inputs, hop: Hop) -> Picks:
        xp, count, request = self.topology.device.xp, len(inputs.frontier.ids), inputs.request
        counts = xp.empty(2 * count, np.int64)
        self._launch(expand.count_items, count, inputs, counts)
        ends = xp.cumsum(counts)
        num_items, total = to_host(ends[count - 1 :: count]).tolist() if count else (0, 0)
        drawn = self.allocate(total - num_items, hop)

        items, takes = xp.empty((4, num_items), np.int64), xp.empty(num_items, np.int64)
        self._launch(expand.list_items, count, inputs, ends, items, takes)
        if len(request.fanouts) > 1:
            order, first_items = group_by(items[kernel.TYPE], len(request.fanouts), xp)
            items, takes = items.take(order, axis=1), takes[order]
        else:
            first_items = xp.arange(len(request.fanouts) + 1) * num_items
        starts = offsets_of(takes, xp)
        self._launch(expand.PICK[hop.rule.method], num_items, inputs, items, starts, drawn)
        self._launch(expand.gather, len(drawn.rows), inputs, items, starts, drawn)
        return self.picks_of(drawn, starts[first_items], hop)

    def number(self, known: Nodes, found: Nodes, found_types: Array) -> tuple[Nodes, Array]:
        graph, xp, owned = self.topology, self.topology.device.xp, found.owners is not None
        count = len(known.ids) + len(found.ids)
        types, places = self._place_groups(known, found, found_types)

        def groups(nodes: Nodes, own: slice) -> relabel.Groups:
            owners = nodes.owners if owned else nodes.ids[:0]
            return relabel.Groups(nodes.ids, owners, nodes.offsets, types[own], places[own])

        border = len(known.offsets) - 1
        old, new = groups(known, slice(border)), groups(found, slice(border, None))
        keys, first = xp.full((2, 2 << count.bit_length()), relabel.EMPTY, np.int64)
        slots, opens = xp.full(count, -1, np.int64), xp.zeros(count + 1, np.int64)
        table = relabel.Table(keys, first, slots, opens)
        node_offsets = graph.on_device("node offsets", graph.node_offsets)
        self._launch(relabel.claim, count, old, new, node_offsets, table)
        self._launch(relabel.flag, count, table)

        rows_before = xp.cumsum(opens)
        most = count if owned else min(count, len(known.ids) + graph.num_nodes)
        out = relabel.Labeled(
            *(xp.zeros(n, np.int64) for n in (most, most * owned, len(found.ids)))
        )
        self._launch(relabel.label, count, old, new, table._replace(opens=rows_before), out)
        offsets = xp.concatenate([rows_before[old.places], rows_before[-1:]])
        return Nodes(out.ids, offsets, out.owners if owned else None), out.rows

    def occurrences(self, nodes: Nodes) -> Array:
        graph, xp = self.topology, self.topology.device.xp
        rows = xp.arange(len(nodes.ids))
        types = groups_of(rows, nodes.offsets, xp)  # padding: past the last
        keys = graph.on_device("node offsets", graph.node_offsets)[types] + nodes.ids
        order = xp.argsort(keys, kind="stable")
        keys, earlier = keys[order], xp.empty(len(rows), np.int64)
        earlier[order] = rows - xp.searchsorted(keys, keys)
        return earlier

    def fill_walks(self, walk: Walk, traces: Array, edge_ids: Array) -> None:
        inputs, biases = self.walk_inputs(walk, traces, edge_ids)
        starts = self.topology.device.put(walk.starts)
        if biases is None:
            self._launch(walks.plain, len(starts), inputs, starts)
        else:
            self._launch(walks.node2vec, len(starts), inputs, biases, starts)

    def settle(self, layers: list[Layer]) -> list[Layer]:
        parts = [p for x in layers for p in (x.frontier, x.picks, x.reached) if p is not None]
        flat = to_host(self.topology.device.xp.concatenate([part.offsets for part in parts]))
        on_host = iter(np.split(flat, np.cumsum([len(part.offsets) for part in parts])))

        return [
            Layer(
                layer.frontier.trimmed(next(on_host)),
                replace(layer.picks, offsets=next(on_host)),
                layer.reached and layer.reached.trimmed(next(on_host)),
            )
            for layer in layers
        ]

    def sort_edges(
        self, edges: Topology, direction: str, types: Array, dtype: Any
    ) -> kernel.Adjacency:
        graph, xp = edges, edges.device.xp
        own, other = graph.ends(direction)
        node_offsets = graph.on_device("node offsets", graph.node_offsets)
        edge_types = spread(
            np.arange(len(types), dtype=np.uint16), graph.edge_offsets, len(own), xp
        )
        nodes = (node_offsets[types[:, kernel.OWN_TYPE]][edge_types] + own).astype(dtype)
        order = xp.argsort(nodes, kind="stable")
        nodes, edge_types = nodes[order], edge_types[order]

        entries = xp.empty((len(own), 2), dtype)
        entries[:, kernel.NEIGHBOR] = types[:, kernel.NEIGHBOR_BASE][edge_types] + other[order]
        entries[:, kernel.EDGE] = order
        opens_run = xp.ones(len(own) + 1, bool)
        opens_run[1:-1] = (nodes[1:] != nodes[:-1]) | (edge_types[1:] != edge_types[:-1])
        starts = xp.flatnonzero(opens_run)
        runs = xp.zeros((len(starts), 2), dtype)
        runs[:, kernel.RUN_START], runs[:-1, kernel.RUN_TYPE] = starts, edge_types[starts[:-1]]
        every_node = xp.arange(graph.num_nodes + 1, dtype=dtype)
        node_runs = xp.searchsorted(nodes[starts[:-1]], every_node).astype(dtype)
        return kernel.Adjacency(node_runs, runs, entries, types, node_offsets)

    def _place_groups(self, known: Nodes, found: Nodes, found_types: Array) -> tuple[Array, Array]:
        """The node type and first place of each group: the known ones, then the found ones."""
        device, xp = self.topology.device, self.topology.device.xp

        def ordering() -> tuple[Array, Array, Array]:
            types = np.concatenate([np.arange(len(known.offsets) - 1), found_types])
            order = np.argsort(types, kind="stable")
            return device.put(types), device.put(order), device.put(np.argsort(order))

        types, order, rank = self.topology.derived(("groups", found_types.tobytes()), ordering)
        sizes = xp.concatenate([xp.diff(known.offsets), xp.diff(found.offsets)])
        return types, offsets_of(sizes[order], xp)[rank]

    def _launch(self, body: Kernel, count: int, *args: Any) -> None:
        body.launch(wrap_stream(self.topology.device.stream_pointer()), count, *args)
