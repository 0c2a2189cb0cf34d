"""A checkpoint of `RelationalConv` finds each type's parameters by the type's name."""

import pytest
import torch

import cugraph_sampling as cs
from tests.support.messages import rows
from tests.support.processes import ROOT

OLD = [("user", "buys", "item"), ("item", "suits", "user"), ("user", 7, "user")]
NEW = [("ad", "for", "item"), ("user", "adores", "item"), ("zone", "has", "user")]
WIDTHS = {"ad": 2, "item": 3, "user": 2, "zone": 5}


def graph_of(triples, without_edges=()):
    edges = dict.fromkeys(triples, ([0], [0])) | dict.fromkeys(without_edges, ([], []))
    return cs.heterograph(edges, {name: 1 for triple in edges for name in triple[::2]})


def model_of(triples, seed=0, **options):
    g = graph_of(triples)
    torch.manual_seed(seed)
    conv = cs.nn.RelationalConv(g, {t: WIDTHS[t] for t in g.ntypes}, 2, **options)
    for parameter in conv.parameters():
        torch.nn.init.normal_(parameter)
    return torch.nn.Sequential(torch.nn.Linear(1, 1), conv)


def output_of(model, g, **edges):
    out = model[-1](g, {t: torch.ones(1, WIDTHS[t]) for t in g.ntypes}, **edges)
    return {t: out[t] for t in ("item", "user")}


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("bases", [None, 2])
def test_a_released_checkpoint_and_its_average_give_the_recorded_output(version, bases):
    path = ROOT / f"tests/fixtures/relational-conv-{version}.pt"
    saved = torch.load(path, weights_only=True)[str(bases)]
    for state in saved["state"], {name: (x + x) / 2 for name, x in saved["state"].items()}:
        model = model_of(OLD, num_bases=bases)
        model[-1].load_state_dict(state)
        torch.testing.assert_close(output_of(model, graph_of(OLD)), saved["output"])


def test_a_checkpoint_without_names_says_how_to_reach_a_layer_with_more_types():
    state = torch.load(ROOT / "tests/fixtures/relational-conv-1.pt")["None"]["state"]
    with pytest.raises(cs.SamplingError, match="layer for its own graph"):
        model_of(OLD + NEW)[-1].load_state_dict(state)


@pytest.mark.parametrize(
    "options", [{}, {"num_bases": 2}, {"aggregator": "attention", "num_heads": 2}], ids=str
)
def test_a_layer_with_more_types_takes_the_old_ones_and_keeps_its_own(options):
    old = model_of(OLD, edge_feats={"buys": 1}, **options)
    new = model_of(OLD + NEW, seed=1, edge_feats={"buys": 1, "for": 4}, **options)
    state, fresh = old.state_dict(), [new[-1].weight_of(t).clone() for t in ("ad", "has")]
    keys, features = list(state), {"edge_feat": {"buys": rows(1, 1)}}

    new.load_state_dict(state)

    grown = graph_of(OLD, without_edges=NEW)
    expected = output_of(old, graph_of(OLD), **features)
    torch.testing.assert_close(output_of(new, grown, **features), expected)
    torch.testing.assert_close([new[-1].weight_of(t) for t in ("ad", "has")], fresh)
    assert list(state) == keys


def test_an_average_a_moving_average_and_a_cast_all_load():
    states = [model_of(OLD, seed).state_dict() for seed in range(3)]
    for mix in lambda a, b, c: (a + b + c) / 3, lambda a, b, c: (0.999 * a + 0.001 * b).bfloat16():
        state, model = {name: mix(*(x[name] for x in states)) for name in states[0]}, model_of(OLD)
        model.load_state_dict(state)
        torch.testing.assert_close(model[-1].bias, state["1.bias"].float())


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (lambda: model_of([*OLD, NEW[1]]).state_dict(), "lacks .'user', 'adores', 'item'."),
        (lambda: model_of(OLD, edge_feats={"buys": 1}).state_dict(), "lacks .'user', 'buys'"),
        (lambda: {name: 0.5 * x for name, x in model_of(OLD).state_dict().items()}, "damaged"),
    ],
)
def test_a_state_that_would_be_loaded_in_part_is_refused_and_changes_nothing(saved, message):
    model = model_of(OLD, seed=1)
    before = output_of(model, graph_of(OLD))
    with pytest.raises(cs.SamplingError, match=message):
        model.load_state_dict(saved())
    torch.testing.assert_close(output_of(model, graph_of(OLD)), before)


def test_a_layer_with_more_types_still_reports_the_parameters_that_do_not_match():
    plain, attending = model_of(OLD), model_of(OLD + NEW, aggregator="attention")
    with pytest.raises(RuntimeError, match=r"Missing.*type_terms"):
        attending.load_state_dict(plain.state_dict())
    with pytest.raises(RuntimeError, match=r"Unexpected.*type_terms"):
        model_of(OLD + NEW).load_state_dict(model_of(OLD, aggregator="attention").state_dict())
