"""Let a loader's consecutive batches share their launches on a GPU.

Only the sampling is shared. A batch's blocks are made, and its features gathered, in its own turn.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from ...core.devices import Array
from ...core.errors import SamplingError
from ...core.streams import Streams
from ...engine.backends import backend_for
from ...engine.records import Layer
from ...engine.seeds import parse_seeds
from ...engine.together import MOST_GROUPS, Batch, sample_together
from ...graphs.graph import Graph
from ...sampling.edge_values import Names, edge_values
from ..delivery import delivered
from ..neighbor import NeighborSampler
from .indices import Indices

MOST_BATCHES = 16
MOST_EDGES = 1 << 22  # per group; by then the GPU, and not the host, sets the pace

Shared = Callable[[Graph], Any]  # a batch's result; None if it must be sampled alone


class Groups:
    """Each group is sized by the last batch, so the first batch goes alone."""

    def __init__(self, sampler: NeighborSampler, indices: Indices, edge_types: int) -> None:
        self.sampler, self.indices = sampler, indices
        self.batch_edges = MOST_EDGES
        self._most = min(MOST_BATCHES, MOST_GROUPS // max(edge_types, 1))

    @staticmethod
    def suit(graph: Graph, sampler: Any) -> bool:
        """Any other sampler, or a method that was replaced, may do what it likes with a batch."""
        if type(sampler) is not NeighborSampler or graph._is_partitioned:
            return False
        on_gpu = sampler._backend == "cuda" or (sampler._backend is None and graph._device.is_cuda)
        return on_gpu and not {"sample", "sample_blocks"} & set(vars(sampler))

    def share(self, batches: Iterator[tuple[int, Array]]) -> Iterator[tuple[int, Array, Shared]]:
        """Each batch's key and positions, and the way to its result."""
        while members := list(islice(batches, self._size())):
            group = _Group(self, members)
            for index, member in enumerate(members):
                yield *member, partial(group.result, index)

    def _size(self) -> int:
        return max(min(self._most, MOST_EDGES // max(self.batch_edges, 1)), 1)


class _Group:
    """Sampled by the first thread that asks for one of its batches."""

    def __init__(self, groups: Groups, members: Sequence[tuple[int, Array]]) -> None:
        self._groups, self._sampler, self._members = groups, groups.sampler, members
        self._lock, self._ids = threading.Lock(), list[Any]()
        self._sampled_from: object = None
        self._layers_of: Callable[[int], list[Layer]] | None = None

    def result(self, index: int, graph: Graph) -> Any:
        sampler, state = self._sampler, self._state(graph)
        with self._lock:
            if self._sampled_from is None:
                self._sampled_from = state
                try:
                    self._layers_of = self._sample(graph)
                except (SamplingError, MemoryError):  # alone, each fits or fails in its own turn
                    self._groups.batch_edges = MOST_EDGES
        if self._layers_of is None or self._sampled_from != state:
            return None
        layers = self._layers_of(index)
        self._groups.batch_edges = sum(len(x.frontier.ids) + len(x.picks.rows) for x in layers)
        device = backend_for(graph._topology, sampler._backend).topology.device
        result = sampler._blocks_of(graph, layers, device, self._ids[index])
        return delivered(sampler.assign_lazy_features(result), graph, sampler.output_device)

    def _state(self, graph: Graph) -> object:
        """Changes when the edges do, or the weights, masks or times."""
        options = self._sampler._options
        named = options.names != Names()
        return graph._topology, named and edge_values(graph, options.names, options.direction)[0]

    def _sample(self, graph: Graph) -> Callable[[int], list[Layer]]:
        sampler, batches = self._sampler, []
        for key, positions in self._members:
            ids, options = self._groups.indices.batch(positions, "cpu")  # no user sees these
            seeds = parse_seeds(graph._topology, ids)
            rule = sampler._options.rule(graph, seeds.nodes, None, options.get("seed_time"))
            batches.append(Batch(seeds, rule, Streams(key).take()))
            self._ids.append(ids)
        backend = backend_for(graph._topology, sampler._backend)
        return sample_together(backend, batches, sampler._fanouts_on(graph._schema))
