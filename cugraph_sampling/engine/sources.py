"""Where a snapshot's edges lie: in memory, in a store, in pinned host memory or on other ranks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..core.devices import Array
from ..core.errors import StoreError

Ends = tuple[Array, Array]  # sources and destinations, as positions within their node types


class PrebuiltTable(NamedTuple):
    """The arrays of an `EntryTable` that was built elsewhere, such as one in a store.

    Nothing has read them yet, so they may be damaged. The CPU's hop checks what it reads, and all
    other kernels have the whole table checked first.
    """

    node_runs: Array
    runs: Array
    entries: Array
    run_stops: Array | None = None
    times: Array | None = None
    weights: Array | None = None
    alias: Array | None = None
    # These are called when their array is first needed, or when the table is checked.
    read_positions: Callable[[], Array] | None = None
    read_repeats: Callable[[], Array] | None = None
    check_digests: Callable[[], None] | None = None


class EdgeSource(ABC):
    # These give the types, keys and edges of a `PairIndex`, if it need not be built.
    pair_readers: Sequence[Callable[[], Array]] = ()

    @abstractmethod
    def ends(self) -> Ends:
        """Return the edge list, grouped by type. Its ids are all in range."""

    def prebuilt(self, direction: str) -> PrebuiltTable | None:
        """Return that direction's adjacency, if it need not be built."""
        return None

    def damage(self) -> Exception:
        """Return the error for an id or offset that is out of range."""
        return StoreError("The graph's ids are damaged. Build it again.")


class InMemory(EdgeSource):
    """Two arrays on the snapshot's device."""

    def __init__(self, ends: Ends) -> None:
        self._ends = ends

    def ends(self) -> Ends:
        return self._ends
