"""The main call's sample as a table, with the weights and times of the DGL-style layer."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..core.devices import Array, to_host
from ..core.grouping import group_by, groups_of, spread, to_global
from ..core.keys import key_for
from ..core.schema import Schema
from ..core.times import TIMELESS
from ..engine.batch import Nodes
from ..engine.plan import Plan
from ..engine.rules import EdgeValues
from ..engine.seeds import Seeds, parse_seeds
from ..engine.snapshot import Snapshot
from ..graphs.graph import Graph, data_of
from ..graphs.labels.frames import edge_frame
from ..io.options import require_unicode
from ..sampling.options import Options, prepare
from ..sampling.sample import edge_columns


class GivenSeeds(NamedTuple):
    """Seeds in the order in which they were given."""

    types: Array
    positions: Array
    times: Array | None = None


def draw(g: Graph, given: GivenSeeds, options: Options, random_state: int | None) -> pa.Table:
    """Return the columns of `Sample.to_frame`, and then those that weights and times add."""
    for name in (*g.ntypes, *g.etypes):
        require_unicode(name, "A type's name")
    graph = data_of(g)
    snapshot, (order, offsets) = graph.snapshot, group_by(given.types, len(g.ntypes), np)

    def by_type(values: Array) -> dict[object, Array]:
        return dict(zip(g.ntypes, np.split(values[order], offsets[1:-1]), strict=True))

    seeds = parse_seeds(snapshot, by_type(given.positions))
    times = None if given.times is None else by_type(given.times)
    plan, restrictions, timing = prepare(graph, options, seeds.nodes, None, times)
    if (values := plan.rule.values) and any(fanout.pooled for fanout in plan.fanouts):
        plan, seeds = _as_one_type(snapshot, plan, values, seeds)
    batch = plan.run(seeds, key_for(random_state), restrictions)

    edges = {name: to_host(column) for name, column in edge_columns(batch).items()}
    if timing:
        edges["seed"] = order[np.concatenate([to_host(x.picks.owners) for x in batch.layers])]
    if batch.snapshot.schema is not snapshot.schema:
        edges = _by_type(snapshot, edges)
    seed_of_edge = edges.pop("seed", None)
    table, ids = edge_frame(snapshot, edges, "arrow"), snapshot.edge_offsets[edges["edge_type"]]
    if values and values.weights is not None:
        table = table.append_column("weight", pa.array(values.weights[ids + edges["edge_id"]]))
    if timing and values and values.times is not None:
        keys = values.times[ids + edges["edge_id"]]
        table = table.append_column("time", _times(keys, timing.clock.dtype))
        table = table.append_column("seed", pa.array(seed_of_edge))
    return table


def _as_one_type(
    typed: Snapshot, plan: Plan, values: EdgeValues, seeds: Seeds
) -> tuple[Plan, Seeds]:
    """The engine keeps weights and times per type, so pool by giving all edges one type."""
    sources, destinations = (
        ids + spread(typed.node_offsets[types].astype(ids.dtype), typed.edge_offsets, len(ids), np)
        for ids, types in zip(typed.ends("out"), typed.schema.ends("out"), strict=True)
    )
    offsets = typed.node_offsets[[0, -1]], typed.edge_offsets[[0, -1]]
    merged = Snapshot(Schema((0,), ((0, 0, 0),)), *offsets, (sources, destinations), typed.device)
    ids = to_global(seeds.nodes.ids, seeds.nodes.offsets, typed.node_offsets, np)
    same_values = EdgeValues(1, values.eligible, values.weights, values.times)
    merged_seeds = Seeds(Nodes(ids, seeds.nodes.offsets[[0, -1]]), seeds.repeats)
    return Plan(merged, plan.settings, same_values), merged_seeds


def _by_type(typed: Snapshot, merged: dict[str, Array]) -> dict[str, Array]:
    """Group each hop's edges by their true types, and count their ids within those."""
    types = groups_of(merged["edge_id"], typed.edge_offsets, np).astype(np.int32)
    order = np.lexsort((types, merged["hop"]))
    edges = {name: column[order] for name, column in (merged | {"edge_type": types}).items()}
    sources, destinations = (typed.node_offsets[ends] for ends in typed.schema.ends("out"))
    bases = {"source": sources, "destination": destinations, "edge_id": typed.edge_offsets}
    return edges | {name: edges[name] - base[edges["edge_type"]] for name, base in bases.items()}


def _times(keys: Array, dtype: np.dtype) -> pa.Array:
    """Return the times that the engine's keys stand for, and null for an edge that has none."""
    times = np.abs(keys).view(dtype) * np.sign(keys) if dtype.kind == "f" else keys.view(dtype)
    if dtype.kind == "M":  # Arrow knows no unit above a second
        times = times.astype(np.promote_types(dtype, "datetime64[s]"))
    return pa.array(times, mask=keys == TIMELESS)
