"""A graph's edges, and the cache of whatever is derived from them."""

import os
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from ..core.devices import Array, Device
from ..core.errors import StoreError
from ..core.schema import Schema

T = TypeVar("T")


class _Locks:
    """A lock per key, kept while any thread uses it."""

    def __init__(self) -> None:
        self.forget()
        os.register_at_fork(after_in_child=self.forget)  # another thread may have held one

    def forget(self) -> None:
        self._guard, self._locks = threading.Lock(), WeakValueDictionary[Hashable, Any]()

    def of(self, *key: Hashable) -> Any:
        with self._guard:
            return self._locks.setdefault(key, threading.RLock())


_building = _Locks()


class Cache:
    """Values built on first use, once however many threads ask. A pickled cache is empty."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def get(self, key: Hashable, build: Callable[[], T]) -> T:
        if key not in self._values:
            with _building.of(id(self), key):
                if key not in self._values:
                    self._values[key] = build()
        value: T = self._values[key]
        return value

    def latest(self, key: Hashable, stamp: object, build: Callable[[], T]) -> T:
        """As `get`, but a value built for another `stamp` is replaced."""
        kept = self._values.get(key)
        if kept is None or kept[0] != stamp:
            with _building.of(id(self), key):
                kept = self._values.get(key)
                if kept is None or kept[0] != stamp:
                    self._values[key] = kept = stamp, build()
        value: T = kept[1]
        return value

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Cache, ()


class Snapshot:
    """Edges grouped by type, each end a position within its node type. Never changed.

    The offsets lie on the host. Adding its type's offset to an id makes it global.
    """

    def __init__(
        self,
        schema: Schema,
        node_offsets: Array,
        edge_offsets: Array,
        sources: Array,
        destinations: Array,
        device: Device,
    ) -> None:
        self.schema, self.node_offsets, self.edge_offsets = schema, node_offsets, edge_offsets
        self._columns, self.device, self.cache = (sources, destinations), device, Cache()

    @property
    def sources(self) -> Array:
        return self.ends("out")[0]

    @property
    def destinations(self) -> Array:
        return self.ends("out")[1]

    @property
    def num_nodes(self) -> int:
        return int(self.node_offsets[-1])

    @property
    def num_edges(self) -> int:
        return int(self.edge_offsets[-1])

    def count_nodes(self, node_type: int) -> int:
        return int(self.node_offsets[node_type + 1] - self.node_offsets[node_type])

    def count_edges(self, edge_type: int) -> int:
        return int(self.edge_offsets[edge_type + 1] - self.edge_offsets[edge_type])

    def ends(self, direction: str) -> tuple[Array, Array]:
        """Per edge, the end that samples it and the end that it reaches."""
        return self._columns if direction == "out" else self._columns[::-1]

    def to(self, device: Device) -> "Snapshot":
        if device == self.device:
            return self
        device.require(
            2 * self.sources.nbytes,
            f"The list of {self.num_edges:,} edges",
            "Leave the graph on the host, and give the loader use_uva=True.",
        )
        with device.building():
            sources, destinations = map(device.put, self.ends("out"))
        offsets = self.node_offsets, self.edge_offsets
        return Snapshot(self.schema, *offsets, sources, destinations, device)

    def saved_adjacency(self, direction: str) -> tuple[Array, Array, Array] | None:
        """An adjacency's three arrays, if they came from disk. Their values are not checked."""
        return None

    def damage(self) -> Exception:
        """The error for an id or offset that is out of range."""
        return StoreError("The graph's ids are damaged. Build it again.")

    def own_backend(self, name: str | None) -> Any:
        """The backend of a graph whose edges this process does not hold."""
        return None

    def derived(self, key: Hashable, build: Callable[[], T], cache: Cache | None = None) -> T:
        """Cache arrays of this device, finished so that any thread's stream may read them."""

        def finished() -> T:
            with self.device.building():
                return build()

        return (cache or self.cache).get(key, finished)

    def on_device(self, name: str, array: Array) -> Array:
        """A constant host table of this graph, uploaded once."""
        if not self.device.is_cuda:
            return array
        return self.derived(name, lambda: self.device.put(array))
