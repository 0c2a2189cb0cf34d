"""A graph at one moment: its types, edges and labels, and whatever is derived from them."""

from collections.abc import Callable, Mapping
from functools import cached_property, wraps
from operator import attrgetter
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ..core.devices import Array, Device
from ..core.grouping import spread
from ..core.pinning import mapped_constant
from ..core.schema import Schema, Triple
from ..core.sharing import Cache, Lazy, cached_in
from .sources import EdgeSource, Ends, InMemory
from .tables import EntryTable, PairIndex

T = TypeVar("T")
P = ParamSpec("P")


class Naming(NamedTuple):
    """How users know a graph. The engine only carries it along."""

    labels: Any = None  # the `NodeLabels`, or None where labels are positions
    reverse_types: Mapping[Triple, Triple] = {}  # the pairs that `add_reverse` made, both ways
    library: str = "pandas"  # of the data frames that are handed out
    recipe: Any = None  # the `Recipe` that it was built by, if that is known
    origin: Any = None  # the `Origin` of a graph that came from a store, or from such a graph
    false_times: frozenset[tuple[Any, str]] = frozenset()  # features, each with what spoiled it


class Indexes:
    """What the engine derives from a snapshot, each on first use. It pickles as empty.

    A table of weights, masks or times lies with those values instead, in `EdgeValues`.
    """

    def __init__(self) -> None:
        self.in_edges, self.out_edges = Lazy[EntryTable](), Lazy[EntryTable]()
        self.by_neighbor = Lazy[EntryTable]()  # the out-edges, sorted for node2vec's searches
        self.by_pair = Lazy[PairIndex]()
        self.offsets = Lazy[DeviceOffsets]()

    def adjacency(self, direction: str) -> Lazy[EntryTable]:
        return self.in_edges if direction == "in" else self.out_edges


class DeviceOffsets(NamedTuple):
    """A snapshot's offsets on its device, and the constants that its kernels take."""

    nodes: Array
    edges: Array
    zeros: Array  # one per node type


class Snapshot:
    """Edges grouped by type, each end a position within its node type. It never changes.

    The offsets lie on the host. Adding its type's offset to an id makes the id global.
    """

    def __init__(
        self,
        schema: Schema,
        node_offsets: Array,
        edge_offsets: Array,
        edges: EdgeSource | Ends,
        device: Device,
        naming: Naming = Naming(),  # noqa: B008
    ) -> None:
        self.schema, self.node_offsets, self.edge_offsets = schema, node_offsets, edge_offsets
        self.source = edges if isinstance(edges, EdgeSource) else InMemory(edges)
        self.device, self.naming = device, naming
        self.num_nodes, self.num_edges = int(node_offsets[-1]), int(edge_offsets[-1])
        self.indexes = Indexes()
        self.cache = Cache()  # for functions that are `per_snapshot`

    @cached_property
    def node_counts(self) -> list[int]:
        return list(np.diff(self.node_offsets).tolist())

    @property
    def sources(self) -> Array:
        return self.ends("out")[0]

    @property
    def destinations(self) -> Array:
        return self.ends("out")[1]

    def count_nodes(self, node_type: int) -> int:
        return self.node_counts[node_type]

    def count_edges(self, edge_type: int) -> int:
        return int(self.edge_offsets[edge_type + 1] - self.edge_offsets[edge_type])

    def ends(self, direction: str) -> tuple[Array, Array]:
        """Return, per edge, the end that samples it and the end that it reaches."""
        sources, destinations = self.source.ends()
        return (sources, destinations) if direction == "out" else (destinations, sources)

    def global_ends(self, dtype: DTypeLike = np.int64) -> Ends:
        """Return the sources and destinations as global ids. The device must be active."""
        firsts, xp = self.node_offsets.astype(dtype), self.device.xp
        sources, destinations = (
            ids.astype(dtype, copy=False) + spread(firsts[types], self.edge_offsets, len(ids), xp)
            for ids, types in zip(self.ends("out"), self.schema.ends("out"), strict=True)
        )
        return sources, destinations

    def ends_of(self, edge_type: int) -> tuple[Array, Array]:
        """Return the sources and destinations of one type, as they are stored."""
        edges = slice(*self.edge_offsets[edge_type : edge_type + 2].tolist())
        return self.sources[edges], self.destinations[edges]

    def with_edges(self, edges: EdgeSource | Ends, offsets: Array, device: Device) -> "Snapshot":
        """Return a snapshot of the same nodes with other edges."""
        return Snapshot(self.schema, self.node_offsets, offsets, edges, device, self.naming)

    def to(self, device: Device) -> "Snapshot":
        if device == self.device:
            return self
        if isinstance(self.source, Pinned):
            return self.source.host.to(device)
        device.require(
            2 * self.sources.nbytes,
            f"The list of {self.num_edges:,} edges",
            "Leave the graph on the host, and give the loader use_uva=True.",
        )
        with device.building():
            ends = device.put(self.sources), device.put(self.destinations)
        return self.with_edges(ends, self.edge_offsets, device)

    def has_adjacency(self, direction: str) -> bool:
        """Return whether sampling in that direction would build none."""
        return self.indexes.adjacency(direction).is_built or bool(self.source.prebuilt(direction))

    @property
    def home(self) -> "Snapshot":
        """The snapshot that keeps tables of the graph's size and draws negatives.

        That is this one, unless a GPU reads the graph from host memory.
        """
        return self.source.host if isinstance(self.source, Pinned) else self

    def pinned_for(self, device: Device) -> "Snapshot":
        """Return this host graph as a GPU sees it, with its edges left in host memory."""
        offsets = self.node_offsets, self.edge_offsets
        return Snapshot(self.schema, *offsets, Pinned(self, device), device, self.naming)

    @property
    def on_device(self) -> DeviceOffsets:
        return self.indexes.offsets.get(self._upload_offsets)

    def _upload_offsets(self) -> DeviceOffsets:
        with self.device.building():
            zeros = np.zeros(len(self.schema.node_types), np.int64)
            return DeviceOffsets(
                *map(self.device.put, (self.node_offsets, self.edge_offsets, zeros))
            )


class Pinned(EdgeSource):
    """The edges of a `host` graph, which a GPU reads where they lie. Arrays are pinned on use."""

    def __init__(self, host: Snapshot, device: Device) -> None:
        self.host, self._device, self._ends = host, device, Lazy[Ends]()

    def ends(self) -> Ends:
        return self._ends.get(self._pin)

    def _pin(self) -> Ends:
        sources, destinations = (mapped_constant(x, self._device) for x in self.host.ends("out"))
        return sources, destinations


def per_snapshot(
    build: Callable[Concatenate[Snapshot, P], T],
) -> Callable[Concatenate[Snapshot, P], T]:
    """Make a function keep its results with its snapshot, ready for any thread and stream."""

    @wraps(build)
    def finished(graph: Snapshot, /, *args: P.args, **options: P.kwargs) -> T:
        with graph.device.building():
            return build(graph, *args, **options)

    return cached_in(attrgetter("cache"))(finished)
