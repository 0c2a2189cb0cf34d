"""Sample on a GPU from a graph that stays in pinned host memory."""

from functools import partial

from cugraph_sampling_kernels import records as kernel

from ....core.devices import Array
from ....core.pinning import mapped_constant
from ...rules import EdgeValues, Rule
from ...snapshot import Snapshot
from ...tables import EntryTable
from ..cpu.backend import CpuBackend
from .backend import CudaBackend, HostIndptr


class MappedBackend(CudaBackend):
    """The CPU builds whatever has the graph's size."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self._host = CpuBackend(snapshot.home)
        self._mapped = partial(mapped_constant, device=snapshot.device)

    def table(self, direction: str, values: EdgeValues | None) -> EntryTable:
        table, device = self._host.table(direction, values), self.snapshot.device

        def mapped() -> EntryTable:
            times, weights, alias = (None if x is None else self._mapped(x) for x in table.columns)
            return EntryTable(self._mapped_adjacency(table.adjacency), times, weights, alias)

        return table.pinned.get(device, lambda: device.build(mapped))

    def positions(self, direction: str, values: EdgeValues | None) -> Array:
        kept = self.table(direction, values).positions
        return kept.get(lambda: self._mapped(self._host.positions(direction, values)))

    def repeats(self, direction: str, values: EdgeValues | None) -> Array:
        kept = self.table(direction, values).repeats
        return kept.get(lambda: self._mapped(self._host.repeats(direction, values)))

    def pooled_adjacency(self, table: EntryTable, rule: Rule) -> kernel.Adjacency:
        def mapped() -> kernel.Adjacency:
            original = self._host.table(rule.direction, rule.values)
            return self._mapped_adjacency(self._host.pooled_adjacency(original, rule))

        return table.pooled.get(lambda: self.snapshot.device.build(mapped))

    def host_indptr(self, rule: Rule) -> HostIndptr:
        return HostIndptr.of(self._host.table(rule.direction, rule.values))

    def _mapped_adjacency(self, adjacency: kernel.Adjacency) -> kernel.Adjacency:
        put = self.snapshot.device.put  # every thread reads these two
        small = put(adjacency.types), put(adjacency.node_offsets)
        node_runs, runs, entries, stops = map(self._mapped, (*adjacency[:3], adjacency.run_stops))
        return kernel.Adjacency(node_runs, runs, entries, *small, stops)
