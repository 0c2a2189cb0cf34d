"""A graph at one moment: its types, edges and labels, and whatever is derived from them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..core.devices import Array, Device
from ..core.errors import StoreError
from ..core.grouping import spread
from ..core.schema import Schema, Triple
from ..core.sharing import Cache

T = TypeVar("T")


class Naming(NamedTuple):
    """How users know a graph. The engine only carries it along."""

    labels: Any = None  # the `NodeLabels`, or None where labels are positions
    reverse_types: Mapping[Triple, Triple] = {}  # the pairs that `add_reverse` made, both ways
    library: str = "pandas"  # of the data frames that are handed out
    recipe: Any = None  # the `Recipe` that it was built by, if that is known


class Snapshot:
    """Edges grouped by type, each end a position within its node type. It never changes.

    The offsets lie on the host. Adding its type's offset to an id makes the id global.
    """

    def __init__(
        self,
        schema: Schema,
        node_offsets: Array,
        edge_offsets: Array,
        ends: tuple[Array, Array],
        device: Device,
        naming: Naming = Naming(),  # noqa: B008
    ) -> None:
        self.schema, self.node_offsets, self.edge_offsets = schema, node_offsets, edge_offsets
        self._ends, self.device, self.naming, self.cache = ends, device, naming, Cache()
        self.num_nodes, self.num_edges = int(node_offsets[-1]), int(edge_offsets[-1])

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
        return self._ends if direction == "out" else self._ends[::-1]

    def global_ends(self, direction: str) -> list[Array]:
        """Return `ends` as global ids. The snapshot must lie on the host."""
        return [
            ids + spread(self.node_offsets[types], self.edge_offsets, len(ids), np)
            for ids, types in zip(self.ends(direction), self.schema.ends(direction), strict=True)
        ]

    def ends_of(self, edge_type: int) -> tuple[Array, Array]:
        """Return the sources and destinations of one type, as they are stored."""
        edges = slice(*self.edge_offsets[edge_type : edge_type + 2].tolist())
        return self.sources[edges], self.destinations[edges]

    def pieces_of(self, edge_type: int) -> Sequence[tuple[Array, Array]]:
        """Return `ends_of` in consecutive pieces, which need no copying to be put together."""
        return [self.ends_of(edge_type)]

    def with_edges(self, ends: tuple[Array, Array], offsets: Array, device: Device) -> "Snapshot":
        """Return a snapshot of the same nodes with other edges."""
        return Snapshot(self.schema, self.node_offsets, offsets, ends, device, self.naming)

    def to(self, device: Device) -> "Snapshot":
        if device == self.device:
            return self
        device.require(
            2 * self.sources.nbytes,
            f"The list of {self.num_edges:,} edges",
            "Leave the graph on the host, and give the loader use_uva=True.",
        )
        with device.building():
            ends = device.put(self.sources), device.put(self.destinations)
        return self.with_edges(ends, self.edge_offsets, device)

    def saved_adjacency(self, direction: str) -> tuple[Array, Array, Array] | None:
        """Return an adjacency's three arrays if they came from disk. They are not checked."""
        return None

    def damage(self) -> Exception:
        """Return the error for an id or offset that is out of range."""
        return StoreError("The graph's ids are damaged. Build it again.")

    def own_backend(self, name: str | None) -> Any:
        """Return the backend, if the edges do not simply lie on the snapshot's device."""
        return None

    def derived(self, key: Hashable, build: Callable[[], T], cache: Cache | None = None) -> T:
        """Cache arrays of this device, finished so that any thread's stream may read them."""

        def finished() -> T:
            with self.device.building():
                return build()

        return (cache or self.cache).get(key, finished)

    def on_device(self, name: str, array: Array) -> Array:
        """Return a constant host table of this graph, which is uploaded once."""
        return self.derived(name, lambda: self.device.put(array)) if self.device.is_cuda else array
