"""The features of categories: what they tell, and what they must not."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.inputs.prepared import encode, prepare

TARGETS = {
    "values": lambda y: y[:, 0],
    "outputs": lambda y: y,
    "two classes": lambda y: y[:, 0] > 0,
    "many classes": lambda y: y.argmax(axis=1),
}


def shops(n_rows, n_levels, seed=0):
    """A table whose first column puts the rows in their canonical order."""
    rng = np.random.default_rng(seed)
    shop = rng.integers(n_levels, size=n_rows)
    return pd.DataFrame({"x": np.sort(rng.random(n_rows)), "shop": pd.Categorical(shop)}), shop, rng


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("weighted", [False, True])
def test_a_rows_target_reaches_neither_its_features_nor_those_it_is_validated_with(
    target, weighted
):
    X, shop, rng = shops(600, 150)
    y = rng.normal(size=(150, 7))[shop] + 0.3 * rng.normal(size=(600, 7))
    # Swapping two rows' targets keeps the targets' scale.
    y[0], y[1] = 3 * np.eye(7)[0], 3 * np.eye(7)[1] - 3 * np.eye(7)[0]
    weights = np.append([4, 4], rng.uniform(0.3, 3, 598)) if weighted else None
    first, second = (
        prepare(X, TARGETS[target](v), "classes" in target, sample_weight=weights).features
        for v in (y, y[[1, 0, *range(2, 600)]])
    )
    # The main effects. Which interactions get a feature is chosen once, on all the rows.
    places, training = first.effect_places[: first.effects.signals.shape[1]], np.arange(120, 600)
    before, after = (features.without(training)[:, places] for features in (first, second))
    assert_allclose(before / before.std(axis=0), after / after.std(axis=0), atol=0.02)
    moved = np.abs(first.table[:, places] - second.table[:, places]).max(axis=1)
    assert moved[0] < 0.1 * moved[shop == shop[0]].max()


@pytest.mark.filterwarnings("ignore:The columns")
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("n_levels", [30, 400])
def test_noise_is_not_found_in_the_features(target, n_levels):
    X, _, rng = shops(1200, n_levels)
    y, weights = TARGETS[target](rng.normal(size=(1200, 7))), rng.lognormal(size=1200)
    rows = prepare(X, y, "classes" in target, sample_weight=weights).rows
    table = np.corrcoef(rows.features.T, rows.coded_targets())
    # A mean that held the row's own target would reach 0.16 and 0.58.
    assert np.abs(table[: -rows.n_outputs, -rows.n_outputs :]).max() < 0.11


def test_only_many_levelled_columns():
    X, shop, rng = shops(1000, 50)
    truth = rng.normal(size=50)[shop]
    data = prepare(X[["shop"]], truth + 0.3 * rng.normal(size=1000))
    assert np.corrcoef(encode(data, X[["shop"]])[:, 0], truth)[0, 1] > 0.99


def test_an_interaction_in_the_second_output_is_found_and_measured_without_the_held_out_rows():
    X, shop, rng = shops(2000, 60)
    slopes = rng.normal(size=60)[shop]
    y = np.c_[X.x, slopes * (X.x - 0.5)] + 0.1 * rng.normal(size=(2000, 2))
    data = prepare(X, y)
    assert np.abs(np.corrcoef(slopes, encode(data, X).T)[0, 1:]).max() > 0.9
    training = np.arange(400, 2000)
    before = data.features.without(training)
    data.features.effects.signals[:400] = 9
    assert_array_equal(data.features.without(training), before)


@pytest.mark.parametrize("n_levels", [3, 12, 100])
def test_a_new_or_missing_level_has_the_mean_features(n_levels):
    X, shop, rng = shops(2000, n_levels)
    data = prepare(X, rng.normal(size=n_levels)[shop] + 0.3 * rng.normal(size=2000))
    for level in ("new", None):
        found = encode(data, X.assign(shop=level))
        assert_allclose(found.mean(axis=0), encode(data, X).mean(axis=0), atol=0.05)


@pytest.mark.parametrize("n_repeats", [0, 1, 2])
@pytest.mark.parametrize("n_rows", [80, 1000])
def test_names_are_not_saved_though_a_few_repeat(n_rows, n_repeats):
    rng = np.random.default_rng(0)
    people = np.arange(n_rows) % (n_rows - n_repeats)
    X = pd.DataFrame({"x": rng.random(n_rows), "name": [f"Person {i}" for i in people]})
    with pytest.warns(UserWarning, match=r"\['name'\] of X are not used") as caught:
        data = prepare(X, rng.normal(size=n_rows)[people] + 3 * (people < n_repeats))
    assert len(caught) == 1
    assert b"Person" not in pickle.dumps(data.preprocessor)


def test_a_category_that_repeats_only_in_copies_behind_an_id_is_not_used():
    rng = np.random.default_rng(0)
    people = np.arange(200) % 100
    X = np.column_stack([rng.random(100)[people], people, np.arange(200)])
    with pytest.warns(UserWarning, match=r"\[1, 2\] of X are not used"):
        data = prepare(X, rng.normal(size=100)[people], categorical_features=[1, 2])
    assert len(data.rows) == 100


@pytest.mark.parametrize("target", TARGETS)
def test_a_weight_equals_repeated_rows(target):
    X, shop, rng = shops(300, 25)
    y = TARGETS[target](rng.normal(size=(25, 7))[shop] + rng.normal(size=(300, 7)))
    weights = rng.integers(4, size=300)
    repeats, classifies = rng.permutation(np.arange(300).repeat(weights)), "classes" in target
    weighted = prepare(X, y, classifies, sample_weight=weights)
    repeated = prepare(X.iloc[repeats], y[repeats], classifies)
    for name in ("features", "targets", "weights", "evidence"):
        assert_array_equal(getattr(weighted.rows, name), getattr(repeated.rows, name))
    assert_array_equal(weighted.split_groups, repeated.split_groups)
