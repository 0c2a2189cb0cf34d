"""What the loaders need of any input."""

from collections.abc import Collection, Mapping
from typing import Any

from ....core.errors import InvalidValueError, listing, unknown_name
from ....core.schema import Schema
from ....graphs.graph import Graph


class Source:
    """A loader's input. This base leaves all of it to PyG."""

    graph: Graph  # once it has been read

    def __init__(self, data: Any, typed: bool) -> None:
        self.data, self.typed = data, typed

    def read(self, needed: Collection[str] = ()) -> Graph:
        """Return the graph to sample, which has the features `needed`."""
        raise NotImplementedError

    def template(self, kind: Any = None) -> Any:
        """Return what PyG cuts a batch from. `kind` is a loader's `custom_cls`."""
        return self.data

    def ordered(self, out: Any) -> Any:
        """Return a sampler's output with its edges in the order that the batch needs."""
        return out

    def complete(self, batch: Any, out: Any) -> None:
        """Give a batch of the template whatever the template lacks."""

    def seed_nodes(self, given: Any) -> Any:
        """Return `input_nodes` as PyG's loader takes it."""
        return given

    def seed_edges(self, given: Any) -> Any:
        """Return `edge_label_index` as PyG's loader takes it."""
        return given


class PygTypes:
    """The types as PyG knows them, which is by text alone."""

    def __init__(self, schema: Schema) -> None:
        self.nodes: list[Any] = list(map(str, schema.node_types))
        self.edges: list[Any] = [tuple(map(str, triple)) for triple in schema.triples]
        own = *schema.node_types, *schema.triples
        self.ours: dict[Any, Any] = dict(zip(self.nodes + self.edges, own, strict=True))
        if len(self.ours) < len(own):
            raise InvalidValueError(
                "Two types differ only as text and integer. Rename one for PyG."
            )

    def by_our_names(self, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        return {self.ours.get(name, name): part for name, part in given.items()}

    def node_type(self, name: Any) -> str:
        if str(name) not in self.nodes:
            raise unknown_name("node type", name, self.nodes)
        return str(name)

    def edge_type(self, name: Any, may_be_new: bool = False) -> Any:
        """Return the triple for a triple, a name, or as in PyG a pair of node types."""
        parts = tuple(map(str, name if isinstance(name, tuple | list) else [name]))
        if parts in self.ours:
            return parts
        found = [triple for triple in self.edges if parts in (triple[::2], triple[1:2])]
        if len(found) > 1:
            raise InvalidValueError(f"{name!r} is ambiguous. Give one of: {listing(found)}.")
        if not found and may_be_new and len(parts) in (2, 3):
            middle = parts[1] if len(parts) == 3 else "to"
            return self.node_type(parts[0]), middle, self.node_type(parts[-1])
        if not found:
            raise unknown_name("edge type", name, self.edges)
        return found[0]


def part_of(values: Any, key: Any) -> Any:
    """Return one type's part of a sampler's output. An output without types has one part."""
    return values.get(key) if isinstance(values, dict) else values
