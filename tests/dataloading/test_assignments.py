"""An assignment to a sampler or a loader changes the next result, or it raises."""

import inspect
from functools import partial

import numpy as np
import pytest
import torch

import cugraph_sampling as cs
from cugraph_sampling.dataloading import negative_sampler as negatives

RANDOM = np.random.default_rng(0)
G = cs.graph(RANDOM.integers(0, 30, (2, 400)), num_nodes=30)
G.ndata["x"], G.edata["w"] = torch.arange(30), torch.arange(400) % 3
G.edata["m"] = G.edata["w"] > 1
OTHER = cs.graph(RANDOM.integers(0, 30, (2, 400)), num_nodes=30)
ITEMS = cs.heterograph({("a", "ab", "b"): G.edges(), ("b", "ba", "a"): G.edges()})
IDS = torch.arange(21)

MAKERS = [
    partial(cs.NeighborSampler, [5]),
    partial(cs.LaborSampler, [5, 5]),
    partial(cs.MultiLayerFullNeighborSampler, 1),
    partial(cs.ShaDowKHopSampler, [9]),
    partial(cs.HGTSampler, [3]),
    partial(cs.SAINTSampler, "node", 9, normalize=True, coverage=1),
    partial(cs.ClusterGCNSampler, G, 30, partition=range(30)),
    lambda: cs.EdgePredictionSampler(cs.NeighborSampler([-1])),
    lambda: cs.DataLoader(G, IDS, cs.NeighborSampler([2]), batch_size=8),
    partial(cs.StratifiedBatchSampler, IDS % 2, 4),
    partial(cs.ClassBalancedBatchSampler, IDS % 2, 4),
    partial(cs.WeightedBatchSampler, IDS, 4),
    partial(cs.sampling.RandomWalkNeighborSampler, G, 2, 0.5, 5, 3),
    partial(cs.sampling.PinSAGESampler, ITEMS, "a", "b", 2, 0.5, 5, 3),
    partial(negatives.Uniform, 5),
    partial(negatives.DegreeWeighted, 5),
    partial(negatives.GlobalUniform, 15),
]
VALUES = {
    **dict.fromkeys(["G", "g", "graph"], OTHER),
    **dict.fromkeys(["sampler", "graph_sampler"], cs.NeighborSampler([1])),
    **dict.fromkeys(["fanouts", "budgets"], (2,)),
    **dict.fromkeys(["prob", "time", "weight_column"], "w"),
    **dict.fromkeys(["replace", "disjoint", "drop_last", "shuffle", "strict"], True),
    **dict.fromkeys(["filter_true", "layer_dependency"], True),
    **dict.fromkeys(["normalize", "exclude_self_loops"], False),
    **dict.fromkeys(["backend", "device", "output_device"], "meta"),
    **{f"prefetch_{x}": ["unknown"] for x in ("node_feats", "edge_feats", "ndata", "edata")},
    "prefetch_labels": ["unknown"],
    "mask": "m",
    "edge_dir": "out",
    "mode": "edge",
    "temporal_strategy": "last",
    "exclude": "self",
    "corrupt": "source",
    "negative_sampler": negatives.Uniform(2),
}
# These only affect the speed, or are read only under another option.
INERT = {"fused", "cache", "pin_prefetcher", "num_workers", "reverse_eids", "reverse_etypes"}
INERT_IN = {cs.MultiLayerFullNeighborSampler: {"replace", "random_state"}}  # it draws nothing


def settable(one):
    names = {*inspect.signature(type(one)).parameters, *vars(one)} - {"options", "ignored"}
    names -= INERT | INERT_IN.get(type(one), set())
    return sorted(name for name in names if not name.startswith("_"))


def plain(value):
    if isinstance(value, cs.Graph | cs.Block):
        features = {name: plain(value.edata[name]) for name in value.edata}
        return plain(value.edges()), features
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return value.tolist() if hasattr(value, "tolist") else value


def result(one):
    cs.seed(77)
    try:
        return drawn_by(one)
    finally:
        cs.seed(0)  # or the loaders made next would each keep a stream of their own under 77


def drawn_by(one):
    if hasattr(one, "sample"):
        return plain(one.sample(G, IDS[:2] if isinstance(one, cs.ShaDowKHopSampler) else IDS))
    if callable(one):
        return plain(one(IDS) if hasattr(one, "G") else one(G, IDS))
    return plain(list(one))


CASES = [
    pytest.param(make, name, id=f"{type(one).__name__}.{name}")
    for make in MAKERS
    for one in [make()]
    for name in settable(one)
]


def test_the_walk_has_every_public_sampler_and_loader():
    modules = cs.dataloading, cs.sampling, negatives
    public = {getattr(module, name) for module in modules for name in module.__all__}
    left = set(filter(inspect.isclass, public)) - {type(make()) for make in MAKERS}
    assert left == {cs.Sampler, cs.BlockSampler, cs.LazyFeature}


@pytest.mark.parametrize(("make", "name"), CASES)
def test_an_assignment_changes_the_next_result_or_raises(make, name):
    before, changed = result(make()), make()
    assert result(changed) == before
    try:
        setattr(changed, name, VALUES.get(name, 2))
        after = result(changed)
    except cs.SamplingError as error:
        after = str(error)
    assert after != before


@pytest.mark.parametrize("kind", [cs.NeighborSampler, cs.LaborSampler, cs.ShaDowKHopSampler])
def test_fanouts_count_when_assigned_or_edited(kind):
    assigned, edited = kind([0]), kind([0])
    before = result(assigned), result(edited)
    assigned.fanouts = [-1]
    edited.fanouts[0] = -1
    assert result(assigned) == result(edited) == result(kind([-1])) not in before


@pytest.mark.parametrize(
    ("kind", "given", "name", "value"),
    [
        (cs.NeighborSampler, {"fanouts": [2]}, "random_state", 3),
        (cs.SAINTSampler, {"mode": "node", "budget": 3}, "budget", 9),
        (cs.SAINTSampler, {"mode": "node", "budget": 3}, "mode", "edge"),
        (cs.WeightedBatchSampler, {"weights": IDS, "batch_size": 2}, "batch_size", 5),
        (partial(cs.DataLoader, G, IDS, cs.NeighborSampler([2])), {}, "num_workers", 2),
    ],
)
def test_an_assignment_gives_what_the_argument_gives(kind, given, name, value):
    changed = kind(**given)
    setattr(changed, name, value)
    assert result(changed) == result(kind(**given | {name: value})) != []


def test_a_subclass_keeps_attributes_of_its_own():
    class Loader(cs.DataLoader):
        def __init__(self):
            self.shuffle = "mine"
            super().__init__(G, IDS, cs.NeighborSampler([2]))
            self.random_state = self.indices = "mine"

    class Saint(cs.SAINTSampler):
        def __init__(self):
            super().__init__("node", 5)
            self.mode = self.random_state = "train"

    assert result(Loader()) == result(cs.DataLoader(G, IDS, cs.NeighborSampler([2])))
    assert result(Saint()) == result(cs.SAINTSampler("node", 5))


@pytest.mark.parametrize("name", ["mapping", "default"])
def test_a_fanout_refuses_assignments(name):
    with pytest.raises(cs.SamplingError, match="Make a new Fanout"):
        setattr(cs.Fanout({}, default=1), name, 3)
