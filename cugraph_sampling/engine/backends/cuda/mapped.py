"""Sample on a GPU from a graph that stays in pinned host memory."""

from functools import partial

from cugraph_sampling_kernels import records as kernel

from ....core.devices import Array, Device
from ....core.pinning import mapped_constant
from ...records import EdgeValues, Frontier, Hop, Rule
from ...snapshot import Snapshot
from .. import backend_for
from ..compiled import pooled_adjacency
from ..cpu.backend import CpuBackend
from ..protocol import Backend
from ..tables import Table
from .backend import CudaBackend, Directory


class MappedSnapshot(Snapshot):
    """A host graph as `device` sees it. Each array is pinned when it is first needed."""

    def __init__(self, host: Snapshot, device: Device) -> None:
        super().__init__(host.schema, host.node_offsets, host.edge_offsets, None, None, device)
        self.host = host

    def ends(self, direction: str) -> tuple[Array, Array]:
        sources, destinations = self.cache.get(
            "edge list", lambda: [mapped_constant(x, self.device) for x in self.host.ends("out")]
        )
        return (sources, destinations) if direction == "out" else (destinations, sources)

    def to(self, device: Device) -> Snapshot:
        return self if device == self.device else self.host.to(device)

    def own_backend(self, name: str | None) -> Backend:
        return MappedBackend(self) if name in (None, "cuda") else backend_for(self.host, name)


class MappedBackend(CudaBackend):
    """The CPU builds whatever has the graph's size."""

    def __init__(self, topology: MappedSnapshot) -> None:
        super().__init__(topology)
        self._host = CpuBackend(topology.host)
        self._mapped = partial(mapped_constant, device=topology.device)

    def table(self, direction: str, values: EdgeValues | None) -> Table:
        table = self._host.table(direction, values)

        def mapped() -> Table:
            columns = table.times, table.weights, table.alias
            return Table(
                self._mapped_adjacency(table.adjacency),
                *(None if column is None else self._mapped(column) for column in columns),
            )

        return self.topology.derived(self.topology.device, mapped, table.cache)

    def prepared(self, rule: Rule) -> Rule:
        if rule.excluded is not None:
            table = self._host.table(rule.direction, rule.values)
            self._table_for(rule).cache.get(
                "positions", lambda: self._mapped(table.positions(self._host.topology))
            )
        return super().prepared(rule)

    def inputs(self, frontier: Frontier, hop: Hop) -> kernel.Inputs:
        if hop.fanout.pooled:
            typed = self._host.table(hop.rule.direction, hop.rule.values).adjacency
            self.topology.derived(
                "pooled",
                lambda: self._mapped_adjacency(pooled_adjacency(self._host.topology, typed)),
                self._table_for(hop.rule).cache,
            )
        return super().inputs(frontier, hop)

    def directory(self, rule: Rule) -> Directory:
        return Directory.of(self._host.table(rule.direction, rule.values))

    def _unchecked_table(self, direction: str) -> Table:
        return self.table(direction, None)

    def _mapped_adjacency(self, adjacency: kernel.Adjacency) -> kernel.Adjacency:
        node_runs, runs, entries = map(self._mapped, adjacency[:3])
        put = self.topology.device.put  # every thread reads these two
        return kernel.Adjacency(
            node_runs, runs, entries, put(adjacency.types), put(adjacency.node_offsets)
        )
