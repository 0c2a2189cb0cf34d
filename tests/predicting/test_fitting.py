import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

import cugraph_sampling as cs
from tests.support.shops import COLUMNS, build, fitted, latest, polars_frame, split, tables

CUSTOMERS, ORDERS, ROWS = tables()
TRAIN, VALID, TEST = split(ROWS)


@pytest.fixture(scope="module")
def g():
    return build(CUSTOMERS, ORDERS)


def test_it_learns_from_recent_rows_and_answers_each_row_alike_in_any_frame(g):
    model = fitted(g, ROWS, epochs=6, sampler=latest(4))
    chances = model.predict(TEST)
    assert model.classes == [False, True]
    assert ((chances > 0.5) == TEST.big).mean() > 0.9
    order = [5, 0, 5, 39]
    for frame in pd.DataFrame, polars_frame, pa.Table.from_pandas:
        asked = frame(TEST.iloc[order].drop(columns="big"))
        np.testing.assert_allclose(model.predict(asked), chances[order], atol=1e-5)
    assert model.predict(TEST[:0]).shape == (0,)


def clubs():
    """A member's kind shows only in the members that point at it."""
    rng = np.random.default_rng(0)
    kinds = np.arange(90) % 3
    g = cs.graph((np.arange(90, 180), np.arange(90)), num_nodes=180)
    g.ndata["badge"] = np.concatenate([np.full(90, "none"), np.array(["x", "y", "z"])[kinds]])
    return g, pd.DataFrame({"id": rng.permutation(90)}).assign(kind=lambda rows: rows.id % 3)


def fit_on_clubs(task, make_labels, label="y"):
    g, rows = clubs()
    rows = rows.assign(**make_labels(rows.kind))
    model = cs.Predictor(g, key="id", label=label, task=task, width=32, random_state=0)
    model.fit(rows[:48], rows[48:70], epochs=12, progress=False)
    return model, model.predict(rows[70:]), rows.kind[70:].to_numpy()


def test_multiclass_gives_a_column_for_each_class():
    names = np.array(["owl", "ant", "bee"])
    model, chances, kinds = fit_on_clubs("multiclass", lambda kind: {"y": names[kind]})
    assert model.classes == ["ant", "bee", "owl"]
    assert np.array(model.classes)[chances.argmax(1)].tolist() == names[kinds].tolist()
    np.testing.assert_allclose(chances.sum(1), 1)


def test_a_regression_answers_in_the_labels_units():
    model, values, kinds = fit_on_clubs("regression", lambda kind: {"y": 1e9 + 1000.0 * kind})
    assert model.classes is None
    np.testing.assert_allclose(values - 1e9, 1000 * kinds, atol=400)


@pytest.mark.parametrize(
    ("make_labels", "label", "classes"),
    [
        (lambda kind: {"y": [["a", "b"][:k] for k in kind]}, "y", ["a", "b"]),
        (lambda kind: {"y": [[int(k > 0), int(k > 1)] for k in kind]}, "y", [0, 1]),
        (lambda kind: {"p": kind > 0, "q": kind > 1}, ["p", "q"], ["p", "q"]),
    ],
)
def test_multilabel_takes_lists_of_classes_or_of_flags_or_columns(make_labels, label, classes):
    model, chances, kinds = fit_on_clubs("multilabel", make_labels, label)
    assert model.classes == classes
    np.testing.assert_array_equal(chances > 0.5, kinds[:, None] > [0, 1])


def test_flags_of_uneven_lengths_are_not_taken_for_classes():
    with pytest.raises(ValueError, match="lists of 2 to 3 flags"):
        fit_on_clubs("multilabel", lambda kind: {"y": [[1, 0, 0][: 2 + k % 2] for k in kind]})


def test_it_stops_early_with_the_best_weights_and_shows_its_progress(capsys):
    g, rows = clubs()
    train, valid = rows[:48], rows[48:].assign(kind=lambda rows: (rows.kind + 1) % 3)
    model = cs.Predictor(g, key="id", label="kind", task="multiclass", width=8, random_state=0)
    losses = [epoch["valid"] for epoch in model.fit(train, valid).history]
    assert len(losses) == np.argmin(losses) + 6
    chances = model.predict(valid)[np.arange(len(valid)), valid.kind]
    assert -np.log(chances).mean() == pytest.approx(min(losses), abs=1e-5)
    assert f"best {min(losses):.4f}" in capsys.readouterr().err


def test_a_random_state_repeats_a_fit_and_leaves_torchs_generator_alone():
    g, rows = clubs()

    def chances(random_state):
        options = {"task": "multiclass", "width": 8, "random_state": random_state}
        model = cs.Predictor(g, key="id", label="kind", **options)
        return model.fit(rows[:8], rows[8:16], epochs=1, progress=False).predict(rows).tolist()

    before = torch.get_rng_state()
    assert chances(1) == chances(1) != chances(2)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_drawn_neighborhood_is_the_same_for_a_node_in_any_frame():
    g = cs.graph(torch.randint(30, (2, 900), generator=torch.Generator().manual_seed(0)))
    rows = pd.DataFrame({"id": range(30), "y": [0, 1] * 15})
    model = cs.Predictor(g, key="id", label="y", task="binary", width=8, batch_size=7)
    chances = model.fit(rows[:20], rows[20:], epochs=1, progress=False).predict(rows)
    order = [9, 9, 3, 28, 9]
    np.testing.assert_allclose(model.predict(rows.iloc[order]), chances[order], atol=1e-5)


def test_times_may_be_numbers_on_edges():
    g, rows = clubs()
    g.edata["t"] = torch.arange(90) % 2 * 10  # half of the edges come too late
    rows = rows.assign(at=5, y=rows.id % 2)
    sampler = cs.NeighborSampler([3], time="t")
    model = cs.Predictor(g, key="id", time="at", label="y", task="binary", sampler=sampler)
    chances = model.fit(rows[:60], rows[60:], epochs=2, progress=False).predict(rows)
    assert np.ptp(chances[rows.y == 1]) < 1e-6 < np.ptp(chances)


def test_misuse_is_refused(g):
    model = cs.Predictor(g, "customer", **COLUMNS, task="binary")
    with pytest.raises(ValueError, match="Call fit"):
        model.predict(TEST)
    with pytest.raises(ValueError, match="Make a new Predictor"):
        model.task = "regression"
    with pytest.raises(ValueError, match="'multilabel'"):
        cs.Predictor(g, "customer", **COLUMNS, task="ranking")
    with pytest.raises(TypeError, match="plain NeighborSampler"):
        cs.Predictor(g, "customer", **COLUMNS, task="binary", sampler=cs.LaborSampler([2]))
    with pytest.raises(ValueError, match="finite numbers"):
        fitted(g, ROWS.assign(big="yes"), task="regression")


@pytest.mark.gpu
@pytest.mark.parametrize("place", ["graph", "model"])
def test_a_gpu_fits_and_its_predictions_equal_the_cpus(place, tmp_path):
    customers, orders, rows = tables(size=2)
    rows["big"] = [True, False] * 6
    g = build(customers.assign(taste=[[0.0, 1.0], [2.0, 0.5]]), orders)
    on_gpu = (g.to("cuda"), {}) if place == "graph" else (g, {"device": "cuda"})
    model = fitted(on_gpu[0], rows[4:], sampler=latest(2), **on_gpu[1])
    assert all(weight.is_cuda for weight in model.network.parameters())
    model.save(tmp_path / "model")
    expected = cs.Predictor.load(tmp_path / "model", g).predict(rows)
    np.testing.assert_allclose(model.predict(rows), expected, atol=1e-5)
    again = cs.Predictor.load(tmp_path / "model", on_gpu[0], **on_gpu[1])
    np.testing.assert_allclose(again.predict(rows), expected, atol=1e-5)
