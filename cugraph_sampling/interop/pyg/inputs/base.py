"""What the loaders need of any input."""

from collections.abc import Collection
from typing import Any

from ....api.graph import Graph
from ..aliases import Output, PygData


class Source:
    """A loader's input. This base leaves all of it to PyG."""

    graph: Graph  # once it has been read
    hides_changes = False  # whether a feature that `read` needed may change with no sign

    def __init__(self, data: Any, typed: bool) -> None:
        self.data: PygData = data
        self.typed = typed

    def read(self, needed: Collection[str] = ()) -> Graph:
        """Return the graph to sample, which has the features `needed`."""
        raise NotImplementedError

    def is_outdated(self) -> bool:
        """Return whether a feature that `read` needed has been assigned anew since."""
        return False

    def template(self, kind: type | None = None) -> PygData:
        """Return what PyG cuts a batch from. `kind` is a loader's `custom_cls`."""
        return self.data

    def ordered(self, out: Output) -> Output:
        """Return a sampler's output with its edges in the order that the batch needs."""
        return out

    def complete(self, batch: PygData, out: Output) -> None:
        """Give a batch of the template whatever the template lacks."""

    def seed_nodes(self, given: Any) -> Any:
        """Return `input_nodes` as PyG's loader takes it."""
        return given

    def seed_edges(self, given: Any) -> Any:
        """Return `edge_label_index` as PyG's loader takes it."""
        return given


def part_of(values: Any, key: Any) -> Any:
    """Return one type's part of a sampler's output. An output without types has one part."""
    return values.get(key) if isinstance(values, dict) else values
