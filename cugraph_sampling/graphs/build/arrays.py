"""Build a graph from arrays of positions, as DGL does."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.arguments import whole_number
from ...core.devices import HOST, device_named, device_of
from ...core.errors import InvalidTypeError, InvalidValueError
from ...core.ids import checked_ids
from ...core.schema import (
    DEFAULT_EDGE_TYPE,
    DEFAULT_NODE_TYPE,
    Triple,
    TypeName,
    check_edge_type_count,
)
from ..graph import Graph
from .assembly import Blueprint, Relation, assemble
from .compressed import as_pair
from .recipes import Recipe


def heterograph(
    data_dict: Mapping[Any, Any],
    num_nodes_dict: Mapping[Any, int] | None = None,
    idtype: Any = None,
    device: Any = None,
    *,
    add_reverse: bool = False,
    undirected: bool = False,
) -> Graph:
    """Build a typed graph from `{(source type, name, destination type): (u, v)}`.

    `("csr", (indptr, indices, edge ids))` or the same with "csc" may stand for `(u, v)`. A type
    that `num_nodes_dict` does not count ends at its largest id. `device` defaults to where the
    arrays lie. `idtype` changes nothing: storage is as narrow as it can be, and ids are handed out
    as int64. The arrays are copied.
    """
    if not isinstance(data_dict, Mapping) or not (data_dict or num_nodes_dict):
        raise InvalidTypeError(
            "heterograph takes {(source type, name, destination type): (u, v)}, "
            f"not {data_dict!r:.80}."
        )
    check_edge_type_count(len(data_dict))
    target = None if device is None else device_named(device)
    stated = {
        checked_type_name(name): whole_number(count, f"The number of {name!r} nodes", least=0)
        for name, count in (num_nodes_dict or {}).items()
    }
    counts, relations = dict(stated), {}
    for key, edges in data_dict.items():
        triple = checked_triple(key)
        pair, declared = as_pair(edges)
        relations[triple] = relation = _relation(triple, pair, stated)
        ends = relation.sources, relation.destinations
        for name, ids, least in zip(triple[::2], ends, declared, strict=True):
            if name not in stated:
                with device_of(ids).activate():
                    used = int(ids.max()) + 1 if len(ids) else 0
                counts[name] = max(counts.get(name, 0), used, least)
            elif least > stated[name]:
                raise InvalidValueError(
                    f"The indptr of {triple!r} has {least:,} rows, but there are {stated[name]:,} "
                    f"{name!r} nodes. Make the two agree."
                )
            if target is None and device_of(ids).is_cuda:
                target = device_of(ids)
    plan = Blueprint(counts, relations, target or HOST, add_reverse, undirected)
    return assemble(plan, Recipe("arrays", {}, bool(add_reverse), bool(undirected)))


def graph(
    data: Any,
    num_nodes: int | None = None,
    idtype: Any = None,
    device: Any = None,
    *,
    add_reverse: bool = False,
    undirected: bool = False,
) -> Graph:
    """Build a graph of one type from `(u, v)`. See `heterograph`."""
    return heterograph(
        {(DEFAULT_NODE_TYPE, DEFAULT_EDGE_TYPE, DEFAULT_NODE_TYPE): data},
        None if num_nodes is None else {DEFAULT_NODE_TYPE: num_nodes},
        idtype,
        device,
        add_reverse=add_reverse,
        undirected=undirected,
    )


def checked_type_name(name: object) -> TypeName:
    if isinstance(name, str):
        return str(name)
    if isinstance(name, int | np.integer) and not isinstance(name, bool) and abs(int(name)) < 2**63:
        return int(name)
    raise InvalidTypeError(f"A type's name must be text or a 64-bit integer, not {name!r}.")


def checked_triple(key: object) -> Triple:
    if not isinstance(key, tuple) or len(key) != 3:
        raise InvalidTypeError(
            f"An edge type must be (source type, name, destination type), not {key!r}."
        )
    return checked_type_name(key[0]), checked_type_name(key[1]), checked_type_name(key[2])


def _relation(triple: Triple, pair: Any, counts: Mapping[TypeName, int]) -> Relation:
    where = "" if triple[1] == DEFAULT_EDGE_TYPE else f"{triple!r} "
    # A list of two (u, v) tuples could be either two edges or two columns.
    edge_pairs = isinstance(pair, list) and any(isinstance(item, tuple) for item in pair)
    if edge_pairs or not hasattr(pair, "__len__") or isinstance(pair, Mapping) or len(pair) != 2:
        raise InvalidValueError(
            f"The {where}edges must be a pair (sources, destinations), not {pair!r:.80}. "
            "For a list of edges, pass tuple(zip(*edges))."
        )
    u, v = pair
    u = checked_ids(u, counts.get(triple[0]), f"{where}source")
    v = checked_ids(v, counts.get(triple[2]), f"{where}destination")
    if len(u) != len(v):
        raise InvalidValueError(
            f"The {where}edges have {len(u):,} sources but {len(v):,} destinations, so row "
            f"{min(len(u), len(v))} lacks an end. Give columns of equal length."
        )
    if isinstance(pair, list) and len(u) == 2:
        warnings.warn(
            f"The {where}edges {pair!r:.80} are read as [sources, destinations], but DGL reads "
            "such a list as two edges. Pass the tuple (sources, destinations).",
            stacklevel=4 if triple[1] == DEFAULT_EDGE_TYPE else 3,
        )
    return Relation(u, v)
