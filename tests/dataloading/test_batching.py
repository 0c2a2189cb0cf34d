from itertools import chain

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import cugraph_sampling as cs
from cugraph_sampling.core import draws
from cugraph_sampling.engine.backends.reference import rules as reference
from tests.support.graphs import fits

CLASS_SIZES = st.lists(st.integers(1, 60), min_size=1, max_size=8)


def labels_with(sizes):
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))


def largest_deviation(labels, part):
    counts = np.bincount(labels[part], minlength=labels.max() + 1)
    return np.abs(counts - np.bincount(labels) * len(part) / len(labels)).max()


@given(CLASS_SIZES, st.integers(1, 70), st.integers(0, 99))
def test_every_stratified_batch_has_each_share_rounded_up_or_down(sizes, batch_size, state):
    labels = labels_with(sizes)
    sampler = cs.StratifiedBatchSampler(labels, batch_size, random_state=state)
    batches = list(sampler)
    assert sorted(chain(*batches)) == list(range(len(labels)))
    assert len(batches) == len(sampler)
    assert all(len(batch) == batch_size for batch in batches[:-1])
    assert all(largest_deviation(labels, batch) < 1 for batch in batches)


def test_a_rare_class_lands_in_any_batch_equally_often():
    sampler = cs.StratifiedBatchSampler(["rare"] + ["common"] * 9, 4, random_state=0)
    where = [next(n for n, batch in enumerate(sampler) if 0 in batch) for _ in range(1500)]
    assert fits(np.bincount(where), [4, 4, 2])


def test_a_seeded_batch_sampler_gives_a_loader_the_same_epochs():
    def make():
        return cs.StratifiedBatchSampler(torch.arange(20)[:, None] % 2, 6, random_state=3)

    alone = make()
    loader = cs.DataLoader(
        cs.graph(([0], [19])), range(20), cs.NeighborSampler([1]), batch_sampler=make()
    )
    for _ in range(2):
        assert [seeds.tolist() for _, seeds, _ in loader] == list(alone)


def test_balanced_batches_have_equal_classes_and_even_members():
    labels = labels_with([90, 9, 1])
    batches = list(cs.ClassBalancedBatchSampler(labels, 10, num_samples=30_000, random_state=0))
    assert all(sorted(np.bincount(labels[batch])) == [3, 3, 4] for batch in batches)
    assert fits(np.bincount(list(chain(*batches))), 1 / np.bincount(labels)[labels])


def test_weighted_seeds_follow_their_weights():
    (batch,) = cs.WeightedBatchSampler(
        [6e-300, 0, 3e-300, 1e-300], 9000, num_samples=9000, random_state=0
    )
    counts = np.bincount(batch)
    assert counts[1] == 0
    assert fits(counts[[0, 2, 3]], [6, 3, 1])


@pytest.mark.parametrize("bound", [1, 7, 3 * 2**30, 2**32, 2**32 + 1, 3 * 2**61])
def test_draws_in_bulk_equal_the_reference(bound):
    assert draws.integers(5, 99, bound).tolist() == [
        reference.below(5, d, bound) for d in range(99)
    ]


@given(CLASS_SIZES, st.sampled_from([[0.7, 0.3], [0.8, 0.1, 0.1], [0.5, 0, 0.5], [1]]))
def test_a_split_covers_the_ids_and_keeps_the_shares(sizes, fractions):
    labels = labels_with(sizes)
    parts = cs.split(len(labels), fractions, stratify=labels, random_state=0)
    assert sorted(chain(*parts)) == list(range(len(labels)))
    for part, fraction in zip(parts, fractions, strict=True):
        assert abs(len(part) - fraction * len(labels)) < 1
        assert largest_deviation(labels, part) < max(len(fractions) - 1, 1)


def test_parts_index_frames_arrays_and_tensors_alike():
    train, test = cs.split(torch.tensor([8, 2, 4, 6]), [3, 1], random_state=0)
    assert sorted(train + test) == [2, 4, 6, 8]
    assert {type(item) for item in train} == {int}
    frame = pd.DataFrame({"n": range(9)})
    for picked in (
        frame.iloc[train]["n"],
        frame.loc[train]["n"],
        np.arange(9)[train],
        torch.arange(9)[train],
    ):
        assert picked.tolist() == train


def test_a_split_is_pure_and_fair():
    assert cs.split(9, [0.5, 0.5], random_state=1) == cs.split(9, [0.5, 0.5], random_state=1)
    chosen = [cs.split(5, [1, 4], [0, 0, 0, 1, 2], state)[0][0] for state in range(1000)]
    assert fits(np.bincount(chosen))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cs.split(9, [0.8, 0.1]), "sum to 1"),
        (lambda: cs.split(9, [1.5, -0.5]), "sum to 1"),
        (lambda: cs.split([4, 5], [0.5, 0.5], stratify=[0, 1, 1]), r"labels\[ids\]"),
        (lambda: cs.StratifiedBatchSampler([0, float("nan")], 1), "row 1 is missing"),
        (lambda: cs.StratifiedBatchSampler(np.eye(3), 1), "one-dimensional"),
        (lambda: cs.WeightedBatchSampler([1, -2], 1), "-2.0 in row 1"),
        (lambda: cs.WeightedBatchSampler([0, 0], 1), "positive weight"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(cs.SamplingError, match=message):
        call()
