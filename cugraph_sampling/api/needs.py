"""Which tables a sampler needs, so that a store can hold them ready."""

from collections.abc import Iterator

from ..core.errors import InvalidTypeError
from ..planning.options import Need


class UsesTables:
    """A sampler that may read more tables than the adjacency, which every store has."""

    def _needs(self, excludes: bool) -> list[Need]:
        """`excludes` says whether a sampler that wraps this one gives it edges to exclude."""
        raise NotImplementedError


def needs_of(samplers: object, excludes: bool = False) -> list[Need]:
    """Return what one sampler needs, or a list of them."""
    needs = []
    for given in samplers if isinstance(samplers, list | tuple | set | Iterator) else [samplers]:
        sampler = getattr(given, "graph_sampler", given)
        if isinstance(sampler, UsesTables):
            needs += sampler._needs(excludes)  # noqa: SLF001
        elif isinstance(sampler, type) or not hasattr(sampler, "sample"):
            raise InvalidTypeError(
                "prepare takes a list of samplers, such as [NeighborSampler([10], time='time')], "
                f"not {sampler!r:.60}."
            )
    return needs
