"""The table that kernels read: an adjacency in CSR form, and values for each of its entries."""

from dataclasses import field
from typing import TYPE_CHECKING, NamedTuple

from ..core.devices import Array
from ..core.sharing import Cache, Lazy, record
from .sources import PrebuiltTable

if TYPE_CHECKING:  # importing the kernels imports Numba, which small work does without
    from cugraph_sampling_kernels.records import Adjacency, Limits


@record
class EntryTable:
    """With masks or times, each run starts with its eligible edges, in the order of time."""

    adjacency: "Adjacency"
    times: Array | None = None
    weights: Array | None = None  # the bits of float64s
    alias: Array | None = None
    changes: int = 0  # those of the edge values that it has taken in
    has_values: bool = False
    prebuilt: PrebuiltTable | None = None  # where its arrays came from, if they may be damaged

    # A backend builds these when a rule first needs them.
    is_intact: Lazy[bool] = field(default_factory=Lazy, init=False)
    limits: "Lazy[Limits]" = field(default_factory=Lazy, init=False)  # with no seed's restrictions
    positions: Lazy[Array] = field(default_factory=Lazy, init=False)  # the entry of each edge
    repeats: Lazy[Array] = field(default_factory=Lazy, init=False)  # `Limits.repeats`
    pooled: "Lazy[Adjacency]" = field(default_factory=Lazy, init=False)  # with one run per node
    for_hops: "Lazy[EntryTable]" = field(default_factory=Lazy, init=False)  # if it is prebuilt
    # Each node's first run and first entry, by which the host sizes a GPU's first hop.
    host_indptr: Lazy[tuple[Array, Array]] = field(default_factory=Lazy, init=False)
    pinned: Cache = field(default_factory=Cache, init=False)  # the table as each GPU sees it

    @property
    def columns(self) -> tuple[Array | None, Array | None, Array | None]:
        return self.times, self.weights, self.alias


class PairIndex(NamedTuple):
    """Some types' edges, sorted by `first_keys[type] + source * widths[type] + destination`."""

    keys: Array
    edges: Array  # the global id of each key
    first_keys: Array
    widths: Array
    covers: Array  # on the host: whether each type's edges are in it


class Searches(NamedTuple):
    """Where to look for a pair of each edge type, in CSR form."""

    indptr: Array
    types: Array  # whose edges are searched
    turned: Array  # 1 where the pair is turned round for that
    targets: Array  # the type that the ids are taken in: the same, or its mirror id for id
