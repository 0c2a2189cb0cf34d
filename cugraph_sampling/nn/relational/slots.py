"""Where each type's parameters lie in a `RelationalConv`, and how a checkpoint names them.

A parameter holds the matrices of many types, each in a slot. A checkpoint lists the types, so that
a layer with more of them finds each one's slot.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import torch
from torch import Tensor

from ...core.errors import InvalidValueError, listing
from ...core.schema import Triple, TypeName

_DIGEST_BYTES = 8


class Slots:
    """`widths` has every node type's input width, and `feature_widths` some edge types'."""

    def __init__(
        self,
        widths: Mapping[TypeName, int],
        triples: Sequence[Triple],
        feature_widths: Mapping[Triple, int],
    ) -> None:
        self.widths, self.triples = dict(widths), tuple(triples)
        self.feature_widths = dict(feature_widths)
        self.of_node_type = {name: t for t, name in enumerate(widths)}
        self.of_edge_type = {triple: t for t, triple in enumerate(triples)}
        self.of_features = {triple: slot for slot, triple in enumerate(feature_widths)}
        # The edge types of one input width share a parameter.
        self.of_matrix, counts = dict[Triple, int](), Counter[int]()
        for triple in triples:
            self.of_matrix[triple] = counts[widths[triple[0]]]
            counts[widths[triple[0]]] += 1
        self.counts_by_width = {width: count for width, count in counts.items() if width}
        self.are_in_order = len(counts) == 1  # then a type's slot is its number

    def places(self) -> Iterator[tuple[tuple[str, object], str, int | None]]:
        """Yield what a type owns, the name of the parameter that may hold it, and its slot."""
        for name, t in self.of_node_type.items():
            for kind in "own_weights", "attention":
                yield (kind, name), f"{kind}.{t}", None
        for triple, slot in self.of_matrix.items():
            for kind in "weights", "coefficients":
                yield (kind, triple), f"{kind}.{self.widths[triple[0]]}", slot
            yield ("type_terms", triple), "type_terms", self.of_edge_type[triple]
        for triple, slot in self.of_features.items():
            yield ("feature_weights", triple), "feature_weights", slot

    def encoded(self) -> Tensor:
        """Return the bytes of JSON as floats, so that a cast or an average leaves them alone."""
        text = json.dumps([[*self.widths.items()], self.triples, [*self.feature_widths.items()]])
        return torch.tensor(list(text.encode()), dtype=torch.float32, device="cpu")

    def of_checkpoint(self, encoded: Tensor) -> "Slots":
        """Return the slots that a checkpoint lists, if this layer has all of its types."""
        numbers = encoded.double().round().long().tolist()
        if len(numbers) == _DIGEST_BYTES:
            return self._of_digest(numbers)
        try:
            widths, triples, feature_widths = json.loads(bytes(numbers))
            features = {tuple(triple): width for triple, width in feature_widths}
            saved = Slots(dict(widths), list(map(tuple, triples)), features)
        except (KeyError, TypeError, ValueError):
            raise InvalidValueError(
                "This state's list of types, `_extra_state`, is damaged. Average only checkpoints "
                "of layers with the same types, with weights that add up to 1."
            ) from None
        lost: list[object] = [t for t, width in saved.widths.items() if self.widths.get(t) != width]
        lost += [triple for triple in saved.triples if triple not in self.of_edge_type]
        lost += [t for t, n in saved.feature_widths.items() if self.feature_widths.get(t) != n]
        if lost:
            raise InvalidValueError(
                "This state is that of a RelationalConv for other types: this layer lacks "
                f"{listing(lost)}, or has other widths for them. Make it from a graph with those "
                "types, and copy matrices between layers with weight_of."
            )
        return saved

    def _of_digest(self, numbers: list[int]) -> "Slots":
        """The first checkpoints hold only a digest, as uint8. An average of two loses a bit."""
        digest = hashlib.sha256(repr((tuple(self.widths), self.triples)).encode()).digest()
        if any((a - b) % 128 for a, b in zip(numbers, digest, strict=False)):
            raise InvalidValueError(
                "This state is that of a RelationalConv for other types, and does not name them. "
                "Load it into a layer for its own graph, and load that layer's state_dict here."
            )
        return self

    def rearranged(
        self, saved: "Slots", state: Mapping[str, Tensor], own: Mapping[str, Tensor]
    ) -> dict[str, Tensor]:
        """Return `state` in these slots. The types that it lacks keep their values in `own`."""
        old = {owner: (name, slot) for owner, name, slot in saved.places()}
        by_type = {name for name, _ in old.values()}
        has_bases = any(name.startswith("coefficients.") for name in own)
        result = {name: value.detach().clone() for name, value in own.items()}
        moved = set[str]()
        for owner, name, slot in self.places():
            if owner not in old or name not in own:
                continue
            old_name, old_slot = old[owner]
            if old_name not in state:  # torch reports it as missing
                result.pop(name, None)
                continue
            moved.add(old_name)
            if slot is None or (has_bases and owner[0] == "weights"):
                result[name] = state[old_name]
                continue
            value, place = state[old_name][old_slot], result[name][slot]
            if owner[0] == "feature_weights":  # these are padded to the widest type's width
                width = self.feature_widths[self.triples[self.of_edge_type[owner[1]]]]  # type: ignore[index]
                value, place = value[:width], place[:width]
            if value.shape != place.shape:
                raise InvalidValueError(
                    f"The state's {old_name} has the shape {tuple(value.shape)} for each type, and "
                    f"this layer's {tuple(place.shape)}. Make the layer with the same arguments."
                )
            place.copy_(value)
        typed = by_type | {name for _, name, _ in self.places()}
        shared = {name: value for name, value in result.items() if name in typed}
        return shared | {name: value for name, value in state.items() if name not in moved}
