"""Seeded calls of every sampler and mode, through the public API alone.

`python -m tests.released.cases DATA` prints their digests. Run against a release's source tree, it
gives tests/fixtures/sample-digests.json.
"""

import hashlib
import importlib
import json
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from typer.testing import CliRunner

import cugraph_sampling as cs
from cugraph_sampling.cli.app import app
from cugraph_sampling.interop import cugraph

SEEDS = {"b": [0, 7, 7, 150, 3], "a": [2, 0, 0, 99, 31, 1]}
TIMES = {"b": [40, 10, 90, 70, 55], "a": [30, 99, 5, 60, 80, 45]}
DISTINCT = {name: sorted(set(ids)) for name, ids in SEEDS.items()}


def scattered(count, bound, key):
    """Integers that depend on no library's generator."""
    mixed = (np.arange(1, count + 1, dtype=np.uint64) + np.uint64(key * 7919)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return ((mixed >> np.uint64(33)) % np.uint64(bound)).astype(np.int64)


@cache
def table():
    """Skewed degrees, with hubs of over 64 edges of a type, and no parallel edges."""
    ends = {name: scattered(4000, 200, key) ** 3 // 200**2 for key, name in enumerate("uv")}
    rows = pd.DataFrame(ends | {"type": scattered(4000, 4, 2)}).drop_duplicates()
    return rows.assign(w=scattered(len(rows), 6, 3) / 3, t=scattered(len(rows), 100, 4))


def typed(device):
    parts = {("ab"[t % 2], f"r{t}", "ab"[t // 2]): rows for t, rows in table().groupby("type")}
    edges = {triple: (rows["u"], rows["v"]) for triple, rows in parts.items()}
    g = cs.heterograph(edges, {"a": 200, "b": 200}, add_reverse=True)
    for triple, rows in parts.items():
        for own in (triple, g.reverse_etypes[triple]):
            g.edges[own].data.update({name: torch.tensor(rows[name].to_numpy()) for name in "wt"})
    g.ndata["born"] = {t: torch.tensor(scattered(200, 100, 5 + i)) for i, t in enumerate("ab")}
    return g.to(device)


def plain(device):
    rows = table().drop_duplicates(["u", "v"])
    g = cs.from_edgelist(rows, "u", "v", edge_attrs=["w", "t"], nodes=range(200), undirected=False)
    return g.to(device)


def main_call(fanouts, **options):
    def call(device, backend):
        sample = cs.uniform_neighbor_sample(
            typed(device), SEEDS, fanouts, random_state=1, backend=backend, **options
        )
        return sample.to_frame("pandas"), cs.to_blocks(sample)

    return call


def sampled(kind, *args, seeds=SEEDS, graph=typed, call=None, **options):
    def two_calls(device, backend):
        g, sampler = graph(device), kind(*args, random_state=2, backend=backend, **options)
        return [sampler.sample(g, seeds, **call or {}) for _ in range(2)]

    return two_calls


def links(negatives, exclude="reverse_types", **options):
    def epoch(device, backend):
        inner = cs.NeighborSampler([2, 3], backend=backend, **options)
        sampler = cs.as_edge_prediction_sampler(inner, exclude, negative_sampler=negatives)
        ids = {"r1": range(0, 60, 3), "rev_r2": range(9)}
        return list(cs.DataLoader(typed(device), ids, sampler, batch_size=16, random_state=3))

    return epoch


def loaded(**options):
    def epochs(device, backend):
        sampler, ids = cs.NeighborSampler([2, 2], backend=backend), {"a": range(40)}
        loader = cs.DataLoader(typed(device), ids, sampler, random_state=4, **options)
        return [list(loader), list(loader)]

    return epochs


def through_pyg(loader_name, **options):
    def epoch(device, backend):
        from torch_geometric.data import HeteroData

        g, data = typed("cpu"), HeteroData()
        for ntype in g.ntypes:
            data[ntype].update({"num_nodes": 200, "born": g.nodes[ntype].data["born"]})
        for triple in g.canonical_etypes:
            data[triple].update({"edge_index": g.edge_index(triple), **g.edges[triple].data})
        loader = getattr(importlib.import_module("cugraph_sampling.interop.pyg"), loader_name)
        torch.manual_seed(5)
        batches = loader(data, [3, 2], batch_size=6, **options)
        return [[dict(store) for store in batch.stores] for batch in batches]

    return epoch


def through_cugraph(function, *args, **options):
    def call(device, backend):
        G, rows = cugraph.MultiGraph(directed=True), table().assign(id=range(len(table())))
        G.from_pandas_edgelist(rows, "u", "v", weight="w", edge_id="id", edge_type="type")
        frames = function(G, pd.Series([0, 1, 1, 8, 0, 27]), *args, random_state=6, **options)
        return [x.astype(float) for x in (frames if isinstance(frames, tuple) else [frames])]

    return call


def command(*words):
    result = CliRunner().invoke(app, ["sample", *map(str, words), "--random-state", "7"])
    assert result.exit_code == 0, result.output
    assert result.stdout.count("\n") > 3
    return result.stdout


def typed_at_the_shell(flags):
    def call(device, backend):
        with tempfile.TemporaryDirectory() as folder:
            typed("cpu").save(folder)
            return command(folder, "--seeds", "2,0,0,31", "--seed-type", "a", *flags.split())

    return call


Neighbors, negative = cs.NeighborSampler, cs.negative_sampler
PER_TYPE = {"fanout_per_type": True}
AT = {"seed_time": TIMES}
# These take `device` and `backend`, and must give the same on all.
ON_EVERY_BACKEND = {
    "main pooled": main_call([4, 2]),
    "main per type": main_call([3, 2], with_replacement=False, **PER_TYPE),
    "main in, distinct": main_call([2, 2, 1], edge_dir="in", deduplicate_sources=True, **PER_TYPE),
    "main all": main_call([-1, 0]),
    "neighbors": sampled(Neighbors, [2, 3, 4]),
    "neighbors of one type": sampled(Neighbors, [5, 70], seeds=[0, 1, 1, 50], graph=plain),
    "neighbors by dict": sampled(Neighbors, [cs.Fanout({"r0": -1, "r1": 0}, default=2)] * 2),
    "neighbors by fraction": sampled(Neighbors, [cs.Fanout.fraction(0.3)]),
    "neighbors out, replace": sampled(Neighbors, [2, 3], "out", replace=True),
    "neighbors excluded": sampled(Neighbors, [3, 3], call={"exclude_eids": {"r0": range(300)}}),
    "neighbors disjoint": sampled(Neighbors, [2, 2], disjoint=True),
    "full": sampled(cs.MultiLayerFullNeighborSampler, 1),
    "mask": sampled(Neighbors, [3, 3], mask="w"),
    "weights": sampled(Neighbors, [3, 4], prob="w"),
    "weights, replace": sampled(Neighbors, [2, 5], prob="w", replace=True),
    "weights of one type": sampled(Neighbors, [3, 3], prob="w", seeds=[0, 9], graph=plain),
    "edge times": sampled(Neighbors, [2, 3], time="t", call=AT),
    "node times": sampled(Neighbors, [2, 3], time="born", strict=True),
    "window": sampled(Neighbors, [2, 3], time="t", window=25, mask="w", call=AT),
    "latest": sampled(Neighbors, [2, 3], time="t", temporal_strategy="last", call=AT),
    "weights and times": sampled(Neighbors, [2], prob="w", time="t", replace=True, call=AT),
    "labor": sampled(cs.LaborSampler, [3, 3]),
    "labor, one key": sampled(cs.LaborSampler, [3, 3], layer_dependency=True),
    "shadow": sampled(cs.ShaDowKHopSampler, [2, 2], seeds=DISTINCT),
    "hgt": sampled(cs.HGTSampler, [6, 6], seeds=DISTINCT),
    "saint node": sampled(cs.SAINTSampler, "node", 40, normalize=True, coverage=1),
    "saint edge": sampled(cs.SAINTSampler, "edge", 30),
    "saint walk": sampled(cs.SAINTSampler, "walk", (15, 3)),
    "clusters": lambda device, backend: cs.ClusterGCNSampler(
        g := plain(device), 5, partition=scattered(200, 5, 9), backend=backend
    ).sample(g, [3, 1]),
    "frontier": lambda device, backend: cs.to_block(
        typed(device).sample_neighbors(DISTINCT, 3, prob="w", random_state=8, backend=backend)
    ),
    "walks": lambda device, backend: cs.sampling.random_walk(
        typed(device),
        range(30),
        metapath=["r2", "r1"] * 2,
        prob="w",
        restart_prob=0.1,
        return_eids=True,
        random_state=9,
        backend=backend,
    ),
    "node2vec": lambda device, backend: cs.sampling.node2vec_random_walk(
        plain(device), range(20), 0.5, 3, 4, "w", random_state=10, backend=backend
    ),
    "links": links(negative.Uniform(2)),
    "links filtered": links(negative.Uniform(2, filter_true=True, corrupt="both"), "self"),
    "links by degree": links(negative.DegreeWeighted(2)),
    "links global": links(negative.GlobalUniform(1)),
    "links in time": links(negative.Uniform(1), None, time="t"),
    "loader": loaded(batch_size=16, shuffle=True, num_workers=2),
    "stratified": loaded(batch_sampler=cs.StratifiedBatchSampler(np.arange(40) % 3, 16)),
    "balanced": loaded(batch_sampler=cs.ClassBalancedBatchSampler(np.arange(40) // 30, 16)),
    "weighted batches": loaded(batch_sampler=cs.WeightedBatchSampler(np.arange(40), 16)),
}
INPUT = {"input_nodes": ("a", torch.arange(12))}
BY_HOP = [0, 3, 6], [3, 2, 2]
ON_THE_HOST = {
    "pinsage": lambda *_: cs.sampling.RandomWalkNeighborSampler(
        plain("cpu"), 3, 0.2, 9, 4, random_state=11
    )([0, 5, 9]),
    "splits": lambda *_: (
        cs.split(50, [0.6, 0.4], np.arange(50) % 3, 12),
        cs.split_edges(typed("cpu"), "r1", [0.8, 0.2], 13),
    ),
    "pyg": through_pyg("NeighborLoader", **INPUT),
    "pyg induced": through_pyg("NeighborLoader", subgraph_type="induced", **INPUT),
    "pyg weights": through_pyg("NeighborLoader", weight_attr="w", disjoint=True, **INPUT),
    "pyg time": through_pyg("NeighborLoader", time_attr="born", **INPUT),
    "pyg links": through_pyg(
        "LinkNeighborLoader", edge_label_index=(("a", "r2", "b"), torch.arange(16).view(2, 8))
    ),
    "cugraph 22.10": through_cugraph(
        cugraph.uniform_neighbor_sample, [2, 1], do_fanout_per_type=True
    ),
    "cugraph typed": through_cugraph(
        cugraph.heterogeneous_neighbor_sample, [0, 6], [1, 2, 0, -1] * 2, num_edge_types=4
    ),
    **{
        f"cugraph {name}": through_cugraph(cugraph.homogeneous_neighbor_sample, *BY_HOP, **options)
        for name, options in {
            "plain": {},
            "biased": {"with_biases": True, "with_replacement": False, "renumber": True},
            "carryover": {"prior_sources_behavior": "carryover", "deduplicate_sources": True},
            "exclude": {"prior_sources_behavior": "exclude"},
        }.items()
    },
    **{
        f"shell {flags}": typed_at_the_shell(flags)
        for flags in (
            "--fanout 3,2",
            "--fanout 3,2 --per-type --direction in --deduplicate-sources",
            "--fanout 3,2 --weight-feature w --replace",
            "--fanout 3,2 --time-feature t --seed-time 60 --window 30",
            "--fanout 2,2 --time-feature born --per-type --latest",
        )
    },
}
ON_REAL_DATA = {
    "shell fb15k237": lambda data: command(
        data / "fb15k237/train.txt.gz",
        *("--columns", "source,type,destination", "--seeds", "/m/027rn,/m/017dcd,/m/09c7w0"),
        *("--fanout", "10,5", "--per-type"),
    ),
    "shell decagon": lambda data: command(
        data / "decagon/edges.parquet", "--undirected", "--seeds", "0,7,644", "--fanout", "25,10"
    ),
}


def described(value):
    if isinstance(value, cs.Graph | cs.Block):
        edges = [value.edges(etype=triple) for triple in value.canonical_etypes]
        value = [value.canonical_etypes, edges, value.srcdata, value.dstdata, value.edata]
    if isinstance(value, pd.DataFrame):
        return value.to_csv()
    if hasattr(value, "items"):
        return sorted((str(key), described(part)) for key, part in value.items())
    if isinstance(value, list | tuple):
        return list(map(described, value))
    return value.tolist() if hasattr(value, "tolist") else value


def digest(value):
    return hashlib.sha256(repr(described(value)).encode()).hexdigest()[:16]


if __name__ == "__main__":
    found = {name: case("cpu", None) for name, case in (ON_EVERY_BACKEND | ON_THE_HOST).items()}
    found |= {name: case(Path(sys.argv[1])) for name, case in ON_REAL_DATA.items()}
    print(json.dumps({name: digest(result) for name, result in found.items()}, indent=1))
