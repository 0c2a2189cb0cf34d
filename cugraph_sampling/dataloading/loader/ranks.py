"""A process's share of the batches, under torch.distributed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ...core.errors import InvalidValueError
from ...core.streams import root_of
from ...graphs.features.tensors import torch
from ..batching.samplers import Batching


@dataclass(frozen=True)
class Share:
    """Batches come in rounds, with one for each rank."""

    rank: int = 0
    ranks: int = 1
    root: int | None = None  # of the order of the ids, on which all ranks must agree

    def count(self, batching: Iterable[Any]) -> int:
        if isinstance(batching, Batching):
            return batching._rounds(self.ranks)  # noqa: SLF001
        return -(-len(batching) // self.ranks)  # type: ignore[arg-type]


def process_group(needed_by: str) -> Any:
    """`torch.distributed`, once it is set up."""
    dist = torch().distributed
    if not (dist.is_available() and dist.is_initialized()):
        raise InvalidValueError(
            f"{needed_by} needs a process group. Start the script with torchrun, and call "
            "torch.distributed.init_process_group() first."
        )
    return dist


def own_share(ddp_seed: int) -> Share:
    root, dist = root_of(ddp_seed, "ddp_seed"), process_group("use_ddp=True")
    return Share(dist.get_rank(), dist.get_world_size(), root)
