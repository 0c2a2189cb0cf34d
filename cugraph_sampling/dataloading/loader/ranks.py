"""A process's share of the batches, under torch.distributed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import ModuleType
from weakref import WeakKeyDictionary

from ...core.errors import InvalidValueError
from ...core.keys import root_of
from ...graphs.features.tensors import torch
from ..batching.samplers import Batching

# A Gloo group lasts as long as the default one, because under old releases of torch, destroying it
# right after a collective can deadlock.
_beside_default: "WeakKeyDictionary[object, object]" = WeakKeyDictionary()


@dataclass(frozen=True)
class Share:
    """Which batches are this rank's. Batches come in rounds, with one for each rank."""

    rank: int = 0
    ranks: int = 1
    root: int | None = None  # of the order of the ids, on which all ranks must agree

    def count(self, batching: Iterable[object]) -> int:
        if isinstance(batching, Batching):
            return batching._rounds(self.ranks)  # noqa: SLF001
        return -(-len(batching) // self.ranks)  # type: ignore[arg-type]


def process_group(needed_by: str) -> ModuleType:
    """Return `torch.distributed`, or raise if it is not set up."""
    dist: ModuleType = torch().distributed
    if not (dist.is_available() and dist.is_initialized()):
        raise InvalidValueError(
            f"{needed_by} needs a process group. Start the script with torchrun, and call "
            "torch.distributed.init_process_group() first."
        )
    return dist


def own_share(ddp_seed: int, alike: Mapping[str, object]) -> Share:
    """Return this rank's share, once all ranks are seen to have the same values in `alike`."""
    root, dist = root_of(ddp_seed, "ddp_seed"), process_group("use_ddp=True")
    share = Share(dist.get_rank(), dist.get_world_size(), root)
    if share.ranks > 1:
        first, *others = _gathered(dist, {**alike, "ddp_seed": int(ddp_seed)}, share.ranks)
        for rank, other in enumerate(others, 1):
            for name in first:
                if other[name] != first[name]:
                    raise InvalidValueError(
                        f"The ranks differ in {name}: rank 0 has {first[name]}, and rank {rank} "
                        f"has {other[name]}. Pass the same on every rank, or leave out use_ddp "
                        "if each rank has its own share already."
                    )
    return share


def _gathered(
    dist: ModuleType, value: Mapping[str, object], ranks: int
) -> list[Mapping[str, object]]:
    values = [value] * ranks
    dist.all_gather_object(values, value, _gloo_group(dist))
    return values


def _gloo_group(dist: ModuleType) -> object:
    """Return a group that talks on the host, as NCCL needs each rank to have chosen its GPU."""
    if "gloo" in dist.get_backend():
        return None
    if (world := dist.group.WORLD) not in _beside_default:
        _beside_default[world] = dist.new_group(backend="gloo")
    return _beside_default[world]
