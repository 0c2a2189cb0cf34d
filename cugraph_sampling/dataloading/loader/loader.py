"""DGL's DataLoader, on threads that share one graph."""

import contextlib
from collections.abc import Generator, Iterable, Iterator, Mapping, Sized
from functools import partial
from typing import Any

from ...core.arguments import whole_number
from ...core.devices import Array, Gpu, device_named
from ...core.errors import InvalidTypeError
from ...core.streams import bound_to, next_stream, root_of
from ...graphs.features.tensors import torch_device
from ...graphs.graph import Graph, data_of
from ..base import count_ids, own_streams, require_options, require_sampler
from ..batching.samplers import Batching, chosen_batching
from ..delivery import delivered
from .epochs import Epoch, Progress
from .groups import Groups, Shared
from .indices import Indices
from .ranks import Share, own_share
from .side_streams import SideStreams
from .uva import PinnedGraph
from .workers import run_ahead

# torch's options for worker processes, which mean nothing to threads.
_IGNORED = {"persistent_workers", "pin_memory", "multiprocessing_context", "timeout"}


class DataLoader:
    """Iterate over `graph_sampler.sample(graph, batch)` for batches of `indices`.

    `indices` are ids or a mask, or a dict of them by type. Batches are cut by `batch_size`,
    `shuffle` and `drop_last`, or by a `batch_sampler` that yields positions into the ids.
    `seed_time` has a time per id, or one for all, for a temporal sampler.

    `num_workers` threads sample `prefetch_factor` batches each ahead of the caller. With none,
    `use_prefetch_thread` gives one, and is the default when `device` is a GPU. The batches depend
    on `random_state` alone, not on the workers.

    With `use_ddp`, every rank passes the same `indices` and gets its share, in as many batches as
    the others. The order of the ids then follows `ddp_seed` and the epoch alone.

    With `use_uva`, a graph on the host stays there, pinned, and the GPU samples it and gathers its
    features. `gpu_cache={"node": {"x": rows}, "edge": ...}` keeps the most used rows on the GPU.
    """

    def __init__(
        self,
        graph: Graph,
        indices: Any,
        graph_sampler: Any,
        device: Any = None,
        use_ddp: bool = False,
        ddp_seed: int = 0,
        batch_size: int = 1,
        drop_last: bool = False,
        shuffle: bool = False,
        use_prefetch_thread: bool | None = None,
        use_alternate_streams: bool | None = None,
        pin_prefetcher: bool | None = None,
        use_uva: bool = False,
        gpu_cache: Any = None,
        *,
        batch_sampler: Iterable[Any] | None = None,
        random_state: int | None = None,
        seed_time: Any = None,
        num_workers: int = 0,
        prefetch_factor: int | None = None,
        **ignored: Any,
    ) -> None:
        for name in {name for name, value in ignored.items() if value is not None} - _IGNORED:
            raise InvalidTypeError(
                f"DataLoader has no option {name}=. Check its spelling, or drop it."
            )
        require_sampler(graph_sampler, "g, indices")
        require_options(graph_sampler.sample, {} if seed_time is None else {"seed_time": None})
        self.graph, self.graph_sampler, data = graph, graph_sampler, data_of(graph)
        self._indices = Indices(indices, partial(count_ids, graph_sampler, data), seed_time)
        self.batch_size = batch_size if batch_sampler is None else None
        self._batching = chosen_batching(
            len(self._indices), batch_sampler, batch_size, shuffle, drop_last
        )
        self._share = own_share(ddp_seed) if use_ddp else Share()

        device = "cuda" if use_uva and device is None else device
        target = data.device if device is None else device_named(device)
        self._pinned = None
        if use_uva or gpu_cache:
            self._pinned = PinnedGraph(graph, target, bool(use_uva), gpu_cache)
        self.device = None if device is None else torch_device(target)
        threaded = target.is_cuda if use_prefetch_thread is None else use_prefetch_thread
        self.num_workers = whole_number(num_workers, "num_workers", least=0) or int(threaded)
        if data.is_partitioned:  # the ranks must take their batches in the same order
            self.num_workers = min(self.num_workers, 1)
        self._depth = self.num_workers * whole_number(prefetch_factor or 2, "prefetch_factor", 1)
        self._gpu = next((d for d in (data.device, target) if isinstance(d, Gpu)), None)
        self._alternate_streams = use_alternate_streams is not False

        root = (
            next_stream(own_streams(graph_sampler))
            if random_state is None
            else root_of(random_state)
        )
        self._progress = Progress(self._batching, len(self._indices), root, self._share)
        self._source = data.for_loader(graph_sampler)

    def __len__(self) -> int:
        return self._share.count(self._batching)

    def __iter__(self) -> Iterator[Any]:
        return self._deliver(self._progress.start_epoch())

    def set_epoch(self, epoch: int) -> None:
        """Make the next iteration epoch `epoch`. Without this, epochs count up from 0."""
        self._progress.set_epoch(whole_number(epoch, "epoch", least=0))

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was delivered, as plain numbers and lists."""
        return self._progress.state()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next iteration go on from `state`, with the batches that would have come."""
        self._progress.restore(state)

    def enable_cpu_affinity(self, *args: Any, **kwargs: Any) -> contextlib.nullcontext[None]:
        """A context that does nothing: there are no worker processes to pin."""
        return contextlib.nullcontext()

    def _deliver(self, epoch: Epoch) -> Generator[Any]:
        if self._pinned:
            self._pinned.start_epoch()
        # A user's batch sampler may adapt to the training, so only workers may read it ahead.
        known_ahead = isinstance(self._batching, Sized if self.num_workers else Batching)
        batches: Iterator[tuple[Any, ...]] = epoch.batches()
        if known_ahead and Groups.suit(data_of(self._sampled_graph()), self.graph_sampler):
            groups = Groups(self.graph_sampler, self._indices, len(self.graph.etypes))
            batches = groups.share(batches)
        jobs = (partial(self._sample, *batch) for batch in batches)
        if self.num_workers:
            side = SideStreams(self._gpu, self._alternate_streams) if self._gpu else None
            results = run_ahead(jobs, self.num_workers, self._depth, side)
        else:
            results = (job() for job in jobs)
        try:
            with self._source.epoch(), contextlib.closing(results):
                for result in results:
                    epoch.count_delivery()
                    yield result
            epoch.finished = True
        finally:
            if isinstance(self._batching, Batching):  # the caller may leave at the last batch
                epoch.finished |= epoch.delivered == len(self)

    def _sampled_graph(self) -> Graph:
        return self._pinned.current() if self._pinned else self.graph

    def _sample(self, key: int, positions: Array, shared: Shared | None = None) -> Any:
        g = self._sampled_graph()
        graph = data_of(g)
        with self._source.batch(self.graph_sampler), bound_to(key):
            if (result := shared and shared(graph)) is None:
                ids, options = self._indices.batch(positions)
                result = self.graph_sampler.sample(g, ids, **options)
            return delivered(result, graph, self.device)
