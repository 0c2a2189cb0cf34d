"""The main call's hops, with the weights and times of the DGL-style layer, as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ..core.devices import HOST, Array, to_host
from ..core.grouping import group_by, groups_of, spread, to_global
from ..core.schema import Schema
from ..core.streams import stream_for
from ..engine.backends import backend_for
from ..engine.backends.protocol import Backend
from ..engine.fanout import Fanout, resolve_fanout
from ..engine.hops import drawn_by, sample_layers
from ..engine.records import TIMELESS, Layer, Onward
from ..engine.seeds import parse_seeds
from ..engine.snapshot import Snapshot
from ..graphs.graph import Graph
from ..graphs.labels.frames import edge_frame
from ..sampling.edge_values import edge_values
from ..sampling.options import Options


@dataclass(frozen=True)
class Starts:
    """Seeds in the order given."""

    types: Array
    positions: Array
    times: Array | None = None


@dataclass(frozen=True)
class Request:
    fanouts: Sequence[int] | Sequence[Fanout]
    options: Options
    per_type: bool = False
    deduplicate_sources: bool = False
    random_state: int | None = None


def draw(graph: Graph, starts: Starts, request: Request, backend: str) -> pa.Table:
    """The columns of `Sample.to_frame`, then those that weights and times add."""
    topology, options = graph._topology, request.options
    order, offsets = group_by(starts.types, len(graph.ntypes), np)

    def by_type(values: Array) -> dict[object, Array]:
        return dict(zip(graph.ntypes, np.split(values[order], offsets[1:-1]), strict=True))

    seeds = parse_seeds(topology, by_type(starts.positions))
    times = None if starts.times is None else by_type(starts.times)
    rule = options.rule(graph, seeds.nodes, None, times)
    fanouts = [
        resolve_fanout(fanout, topology.schema, request.per_type, rule.replace)
        for fanout in request.fanouts
    ]
    if rule.values and any(fanout.pooled for fanout in fanouts):
        # The engine keeps weights and times per type, so pool by making all edges one type.
        ids = to_global(seeds.nodes.ids, offsets, topology.node_offsets, np)
        topology, rule = _as_one_type(topology), replace(rule, values=replace(rule.values))
        seeds = parse_seeds(topology, ids)
        fanouts = [resolve_fanout(k, topology.schema, True, rule.replace) for k in request.fanouts]
    onward = Onward.DISTINCT_PICKS if request.deduplicate_sources else Onward.EVERY_PICK
    steps, stream = backend_for(topology, backend), stream_for(request.random_state)
    layers = sample_layers(steps, seeds, fanouts, rule, onward, stream)

    hops = [_hop(steps, layer, rule.direction, number) for number, layer in enumerate(layers)]
    drawn = {name: np.concatenate([hop[name] for hop in hops]) for name in hops[0]}
    if rule.disjoint:
        drawn["seed"] = order[drawn["seed"]]
    return _table(graph, options, drawn)


def _as_one_type(typed: Snapshot) -> Snapshot:
    """The same edges in the same order, between global node ids."""
    ends = [
        ids + np.repeat(typed.node_offsets[types].astype(ids.dtype), np.diff(typed.edge_offsets))
        for ids, types in zip(typed.ends("out"), typed.schema.ends("out"), strict=True)
    ]
    offsets = typed.node_offsets[[0, -1]], typed.edge_offsets[[0, -1]]
    return Snapshot(Schema((0,), ((0, 0, 0),)), *offsets, ends[0], ends[1], HOST)


def _hop(steps: Backend, layer: Layer, direction: str, number: int) -> dict[str, Array]:
    """One hop's edges in global ids, which are the same with the types merged or apart."""
    topology, picks = steps.topology, layer.picks
    with topology.device.activate():
        own = layer.frontier.ids[drawn_by(steps, layer, direction)]
    ends = (own, picks.neighbors) if direction == "out" else (picks.neighbors, own)
    columns = {
        name: to_host(ids) + spread(bases, picks.offsets, len(ids), np)
        for (name, bases), ids in zip(
            _bases(topology).items(), (*ends, picks.edge_ids), strict=True
        )
    }
    columns["hop"] = np.full(len(own), number, np.int32)
    return columns if picks.owners is None else columns | {"seed": to_host(picks.owners)}


def _bases(topology: Snapshot) -> dict[str, Array]:
    """Per edge type, what makes each column of ids global."""
    sources, destinations = (topology.node_offsets[t] for t in topology.schema.ends("out"))
    return {"source": sources, "destination": destinations, "edge_id": topology.edge_offsets[:-1]}


def _table(graph: Graph, options: Options, drawn: dict[str, Array]) -> pa.Table:
    topology = graph._topology
    types = groups_of(drawn["edge_id"], topology.edge_offsets, np).astype(np.int32)
    order = np.lexsort((types, drawn["hop"]))
    ids, types = drawn["edge_id"][order], types[order]
    columns = {name: drawn[name][order] - bases[types] for name, bases in _bases(topology).items()}
    columns |= {"edge_type": types, "edge_id": columns.pop("edge_id"), "hop": drawn["hop"]}
    table = edge_frame(topology, graph._labels, columns, "arrow")
    if options.names.prob is None and options.names.time is None:
        return table
    values, clock = edge_values(graph, options.names, options.direction)
    if values.weights is not None:
        table = table.append_column("weight", pa.array(values.weights[ids]))
    if clock and values.times is not None:
        table = table.append_column("time", _times(values.times[ids], clock.dtype))
        table = table.append_column("seed", pa.array(drawn["seed"][order]))
    return table


def _times(keys: Array, dtype: np.dtype) -> pa.Array:
    """The times that the engine's keys stand for; null for an edge that has none."""
    times = np.abs(keys).view(dtype) * np.sign(keys) if dtype.kind == "f" else keys.view(dtype)
    if dtype.kind == "M":  # Arrow knows no unit above a second
        times = times.astype(np.promote_types(dtype, "datetime64[s]"))
    return pa.array(times, mask=keys == TIMELESS)
