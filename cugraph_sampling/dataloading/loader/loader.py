"""DGL's DataLoader, on threads that share one graph."""

import contextlib
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sized
from functools import partial
from typing import Any, ClassVar

from ...api.block import last_block
from ...api.graph import Graph, data_of
from ...core.arguments import whole_number
from ...core.devices import Array, Gpu, device_named
from ...core.errors import InvalidTypeError, InvalidValueError
from ...core.ids import selected_ids
from ...core.keys import bound_to
from ...core.settable import Settable
from ...graphs.contents import GraphData
from ...graphs.features.tensors import torch_device
from ..base import count_ids, own_keys, require_options, require_sampler
from ..batching.samplers import Batching, chosen_batching
from ..delivery import delivered
from ..edge_prediction import EdgePredictionSampler, takes_host_ids
from ..links.pairs import are_pairs, checked_pairs
from .epochs import Epoch, Progress
from .groups import Groups, Shared
from .indices import Indices
from .ranks import Share, own_share
from .side_streams import SideStreams
from .uva import PinnedGraph
from .workers import Crew

# torch's options for worker processes, which mean nothing to threads.
_IGNORED = {"persistent_workers", "pin_memory", "multiprocessing_context", "timeout"}


class DataLoader(Settable):
    """Iterate over `graph_sampler.sample(graph, batch)` for batches of `indices`.

    `indices` are ids or a mask, or a dict of them by type. Batches are cut by `batch_size`,
    `shuffle` and `drop_last`, or by a `batch_sampler` that yields positions into the ids.
    `seed_time` has a time per id, or one for all, for a temporal sampler. A link sampler also takes
    pairs `(u, v)` in place of edge ids. Each batch's last block has `input_ids` and `seed_times`.

    `num_workers` threads sample `prefetch_factor` batches each ahead of the caller. With none,
    `use_prefetch_thread` gives one, and is the default when `device` is a GPU. The batches depend
    on `random_state` alone, not on the workers.

    With `use_ddp`, every rank passes the same `indices` and gets its share, in as many batches as
    the others. The order of the ids then follows `ddp_seed` and the epoch alone.

    With `use_uva`, a graph on the host stays there, pinned, and the GPU samples it and gathers its
    features. `gpu_cache={"node": {"x": rows}, "edge": ...}` keeps the most used rows on the GPU.
    """

    _FIXED = (
        *("indices", "batch_size", "shuffle", "drop_last", "batch_sampler", "seed_time"),
        *("use_ddp", "ddp_seed", "random_state", "use_uva", "gpu_cache"),
        *("use_prefetch_thread", "use_alternate_streams", "prefetch_factor"),
    )
    _COUNTS: ClassVar[dict[str, int]] = {"num_workers": 0}
    batch_size: int | None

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
        self._indices = Indices(indices, _reader(graph_sampler, data, indices), seed_time)
        vars(self)["batch_size"] = batch_size if batch_sampler is None else None
        self._batching = chosen_batching(
            len(self._indices), batch_sampler, batch_size, shuffle, drop_last
        )
        self._share = Share()
        if use_ddp:
            alike: dict[str, Any] = {
                "indices": f"{len(self._indices):,} ids with the digest {self._indices.digest()}",
                "batch_size": getattr(self._batching, "batch_size", None),
            }
            alike |= {"shuffle": bool(shuffle), "drop_last": bool(drop_last)}
            self._share = own_share(ddp_seed, alike)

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
        self._ahead = whole_number(prefetch_factor or 2, "prefetch_factor", 1)
        self._crews: list[Crew] = []
        self._alternate_streams = use_alternate_streams is not False

        self._progress = Progress(
            self._batching,
            len(self._indices),
            self._share,
            random_state,
            own_keys(graph_sampler),
        )
        self._source = data.for_loader(graph_sampler)

    def __len__(self) -> int:
        return self._share.count(self._batching)

    def __iter__(self) -> Iterator[Any]:
        epoch = self._progress.start_epoch(own_keys(self.graph_sampler))
        epoch.watch(batches := self._deliver(epoch))
        return batches

    def set_epoch(self, epoch: int) -> None:
        """Make the next iteration epoch `epoch`. Without this, epochs count up from 0."""
        self._progress.set_epoch(whole_number(epoch, "epoch", least=0))

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was delivered, as plain numbers and lists."""
        return self._progress.state(own_keys(self.graph_sampler))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next iteration go on from `state`, with the batches that would have come."""
        self._progress.restore(state)

    def enable_cpu_affinity(self, *args: Any, **kwargs: Any) -> contextlib.nullcontext[None]:
        """A context that does nothing: there are no worker processes to pin."""
        return contextlib.nullcontext()

    def _accept(self, name: str, value: Any) -> Any:
        if "_source" not in vars(self):  # the constructor makes its own checks
            return value
        if name == "graph_sampler":
            require_sampler(value, "g, indices")
        elif name == "device" and value is not None:
            value = torch_device(device_named(value))
        elif name == "graph" and (data_of(value).is_partitioned or self._source.is_partitioned):
            raise InvalidValueError(
                "graph cannot be changed to or from a partitioned one. Make a new DataLoader."
            )
        if name in ("graph", "device") and self._pinned:
            raise InvalidValueError(
                f"{name} cannot be changed under use_uva or gpu_cache. Make a new DataLoader."
            )
        return super()._accept(name, value)

    def _deliver(self, epoch: Epoch) -> Generator[Any]:
        # No `try` or `with` may span this `yield`: it would run as a finalizer.
        for result in self._results(epoch):
            self._progress.count_delivery(epoch)
            yield result
        epoch.finished = True

    def _results(self, epoch: Epoch) -> Iterator[Any]:
        for old in [crew for crew in self._crews if crew.is_dismissed()]:
            old.stop()  # so that the sampler never runs on more than `num_workers` threads
            self._crews = [crew for crew in self._crews if crew is not old]
        if self._pinned:
            self._pinned.start_epoch()
        # A user's batch sampler may adapt to the training, so only workers may read it ahead.
        known_ahead = isinstance(self._batching, Sized if self.num_workers else Batching)
        batches: Iterator[tuple[Any, ...]] = epoch.batches()
        if known_ahead and Groups.suit(data_of(self._sampled_graph()), self.graph_sampler):
            groups = Groups(self.graph_sampler, self._indices, len(self.graph.etypes))
            batches = groups.share(batches)
        jobs = (partial(self._sample, *batch) for batch in batches)
        results = (job() for job in jobs)
        # The ranks of a partitioned graph must take their batches in the same order.
        if workers := min(self.num_workers, 1) if self._source.is_partitioned else self.num_workers:
            devices = data_of(self.graph).device, self.device and device_named(self.device)
            gpu = next((device for device in devices if isinstance(device, Gpu)), None)
            crew = Crew(workers, SideStreams(gpu, self._alternate_streams) if gpu else None)
            self._crews.append(crew)
            results = crew.run_ahead(jobs, workers * self._ahead)
        return self._in_step(results) if self._source.is_partitioned else results

    def _in_step(self, results: Iterator[Any]) -> Iterator[Any]:
        """Tell the other ranks when this one leaves the epoch."""
        with self._source.epoch():
            yield from results

    def _sampled_graph(self) -> Graph:
        return self._pinned.current() if self._pinned else self.graph

    def _sample(self, key: int, positions: Array, shared: Shared | None = None) -> Any:
        g = self._sampled_graph()
        graph = data_of(g)
        with self._source.batch(self.graph_sampler), bound_to(key):
            if (result := shared and shared(graph, self.graph_sampler)) is None:
                place = "cpu" if takes_host_ids(self.graph_sampler) else None
                ids, options = self._indices.batch(positions, place)
                result = self.graph_sampler.sample(g, ids, **options)
            if block := last_block(result):
                self._indices.tell(block, positions)
            return delivered(result, graph, self.device)


def _reader(sampler: Any, graph: GraphData, indices: Any) -> Callable[[Any, Any], Array]:
    """Return what checks one type's share of `indices`."""

    def ids(name: Any, given: Any) -> Array:
        what = "seed" if name is None else f"{name!r} seed"
        return selected_ids(given, count_ids(sampler, graph, name), what)

    def pairs(name: Any, given: Any) -> Array:
        return checked_pairs(graph, graph.schema.edge_type(name), given)

    return pairs if isinstance(sampler, EdgePredictionSampler) and are_pairs(indices) else ids
