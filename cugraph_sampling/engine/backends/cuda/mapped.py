"""Sample on a GPU from a graph that stays in pinned host memory."""

from functools import partial

from cugraph_sampling_kernels import records as kernel

from ....core.devices import Array, Device
from ....core.pinning import mapped_constant
from ...rules import EdgeValues, Rule
from ...snapshot import Snapshot
from ..cpu.backend import CpuBackend
from ..protocol import Backend
from ..tables import EntryTable
from .backend import CudaBackend, Directory


class MappedSnapshot(Snapshot):
    """A host graph as `device` sees it. Each array is pinned when it is first needed."""

    def __init__(self, host: Snapshot, device: Device) -> None:
        super().__init__(
            host.schema, host.node_offsets, host.edge_offsets, (None, None), device, host.naming
        )
        self.host = host

    def ends(self, direction: str) -> tuple[Array, Array]:
        sources, destinations = self.cache.get(
            "edge list", lambda: [mapped_constant(x, self.device) for x in self.host.ends("out")]
        )
        return (sources, destinations) if direction == "out" else (destinations, sources)

    def to(self, device: Device) -> Snapshot:
        return self if device == self.device else self.host.to(device)

    def own_backend(self, name: str | None) -> Backend | None:
        return MappedBackend(self) if name in (None, "cuda") else None


class MappedBackend(CudaBackend):
    """The CPU builds whatever has the graph's size."""

    def __init__(self, snapshot: MappedSnapshot) -> None:
        super().__init__(snapshot)
        self._host = CpuBackend(snapshot.host)
        self._mapped = partial(mapped_constant, device=snapshot.device)

    def table(self, direction: str, values: EdgeValues | None) -> EntryTable:
        table = self._host.table(direction, values)

        def mapped() -> EntryTable:
            times, weights, alias = (None if x is None else self._mapped(x) for x in table.columns)
            return EntryTable(self._mapped_adjacency(table.adjacency), times, weights, alias)

        return self.snapshot.derived(self.snapshot.device, mapped, table.cache)

    def prepared(self, rule: Rule) -> Rule:
        if rule.excluded is not None:
            table = self._host.table(rule.direction, rule.values)
            self.table_for(rule).cache.get(
                "positions", lambda: self._mapped(table.extra(self._host.snapshot, "positions"))
            )
        return super().prepared(rule)

    def pooled_adjacency(self, table: EntryTable, rule: Rule) -> kernel.Adjacency:
        def mapped() -> kernel.Adjacency:
            original = self._host.table(rule.direction, rule.values)
            return self._mapped_adjacency(original.pooled(self._host.snapshot))

        return self.snapshot.derived("pooled", mapped, table.cache)

    def directory(self, rule: Rule) -> Directory:
        return Directory.of(self._host.table(rule.direction, rule.values))

    def _mapped_adjacency(self, adjacency: kernel.Adjacency) -> kernel.Adjacency:
        put = self.snapshot.device.put  # every thread reads these two
        small = put(adjacency.types), put(adjacency.node_offsets)
        node_runs, runs, entries, stops = map(self._mapped, (*adjacency[:3], adjacency.run_stops))
        return kernel.Adjacency(node_runs, runs, entries, *small, stops)
