"""Which edge types hold another type's pairs turned round, by declaration or in fact."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core import draws
from ...core.errors import InvalidTypeError, InvalidValueError
from ...core.grouping import sorted_distinct
from ...core.sharing import cached_in
from ...engine.pairs import ranges, types_holding
from ...graphs.contents import GraphData
from ...graphs.ops.pairs import end_counts, host_ends

Reverses = dict[int, set[int]]  # each type's reverse types; a pair of them counts both ways
NamePairs = tuple[tuple[Any, Any], ...]

# A type is judged by this many of its edges: the most, unless very many types share them out.
_MOST_PROBES, _FEWEST_PROBES, _ALL_PROBES = 4096, 64, 1 << 18


def name_pairs(reverse_etypes: Mapping[Any, Any] | None) -> NamePairs | None:
    if reverse_etypes is not None and not isinstance(reverse_etypes, Mapping):
        raise InvalidTypeError(
            f"reverse_etypes must be a dict from type to type, not {reverse_etypes!r}."
        )
    return None if reverse_etypes is None else tuple(reverse_etypes.items())


def declared_reverses(graph: GraphData, given: NamePairs | None) -> Reverses:
    """Return the reverses that a user names, or else those that the graph was built with."""
    schema, found = graph.schema, defaultdict[int, set[int]](set)
    for names in graph.snapshot.naming.reverse_types.items() if given is None else given:
        one, other = map(schema.edge_type, names)
        if schema.triples[one][::2] != schema.triples[other][::-2]:
            raise InvalidValueError(
                f"{schema.triples[other]!r} cannot be the reverse of {schema.triples[one]!r}, as "
                "their node types are not swapped. Fix reverse_etypes."
            )
        found[one].add(other)
        found[other].add(one)
    for t in (t for t, spans in graph.mirrors.spans.items() if spans):
        found[t].add(t)
    return dict(found)


def all_reverses(graph: GraphData, given: NamePairs | None, with_own: bool) -> Reverses:
    """Return the named reverses, the graph's, and the types that mostly hold another's pairs.

    Only `with_own` is it sure to say which types are their own reverse.
    """
    found = defaultdict[int, set[int]](set)
    named = declared_reverses(graph, given or ())
    for reverses in declared_reverses(graph, None), named, _apparent(graph, with_own):
        for t, others in reverses.items():
            found[t] |= others
    return dict(found)


@cached_in(lambda graph: graph.snapshot.home.cache)
def _apparent(graph: GraphData, with_own: bool) -> Reverses:
    """Two types are reverses if most edges of one are in the other, turned round.

    Where each has a reverse that it matches from both sides, only that counts. Or else purchases,
    which are mostly views too, would have the reverse of the views for theirs.
    """
    groups = defaultdict[tuple[Any, ...], list[int]](list)
    for t in graph.filled_edge_types():
        if t not in graph.mirrors.forward_of:  # it follows its forward type
            groups[graph.schema.triples[t][::2]].append(t)
    inside = set[tuple[int, int]]()
    for ends, types in groups.items():
        if (others := groups.get(ends[::-1])) and (with_own or len({*types, *others}) > 1):
            inside |= _mostly_inside(graph, types, others)
    matched = {one for one, other in inside if (other, one) in inside}
    found = defaultdict[int, set[int]](set)
    for one, other in inside:
        if (other, one) in inside or not {one, other} <= matched:
            found[one].add(other)
            found[other].add(one)
    return dict(found)


def _mostly_inside(graph: GraphData, types: list[int], others: list[int]) -> set[tuple[int, int]]:
    """Return each of `types` with each of `others` that has most of its edges, turned round."""
    budget = min(max(_ALL_PROBES // len(types), _FEWEST_PROBES), _MOST_PROBES)
    width, probes = end_counts(graph, types[0])[0], {}
    for t in types:
        count = graph.snapshot.count_edges(t)
        ids = np.arange(count) if count <= budget else draws.integers(t, budget, count)
        u, v = host_ends(graph, t, ids)
        # A loop is its own reverse, and so says nothing about the type.
        is_telling = u != v if types == others else np.ones(len(u), bool)
        probes[t] = (v * width + u)[is_telling if is_telling.any() else slice(None)]
    keys = sorted_distinct(np.concatenate(list(probes.values())))
    holders, rows = types_holding(graph.snapshot, np.array(others), keys)
    holders, sizes = holders[np.argsort(rows)], np.bincount(rows, minlength=len(keys))
    firsts, found = sizes.cumsum() - sizes, set[tuple[int, int]]()
    for t, own in probes.items():
        at = np.searchsorted(keys, own)
        hits = np.bincount(holders[ranges(firsts[at], sizes[at])[0]])
        found.update((t, other) for other in np.flatnonzero(2 * hits > len(own)).tolist())
    return found
