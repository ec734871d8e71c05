"""Shapley values, against their definition."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import product
from math import factorial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor, SurrogateFitness
from tests.models import bands, classifier, raw_output, regressor, wave


def by_definition(output, row, background):
    """Return the Shapley values of a frame of one row, and the base value."""
    count = row.shape[1]
    masks = np.array(list(product([False, True], repeat=count)))
    mixed = background.iloc[np.tile(np.arange(len(background)), len(masks))].reset_index(drop=True)
    for name, is_in in zip(row, masks.repeat(len(background), axis=0).T, strict=True):
        mixed.loc[is_in, name] = row[name].iloc[0]
    outputs = output(mixed)
    worth = outputs.reshape(len(masks), len(background), *outputs.shape[1:]).mean(axis=1)
    values = []
    for j in range(count):
        sizes = masks[~masks[:, j]].sum(axis=1)
        shares = [factorial(k) * factorial(count - k - 1) / factorial(count) for k in sizes]
        values.append(np.dot(shares, worth[masks[:, j]] - worth[~masks[:, j]]))
    return np.array([*values, worth[0]])


def messy(n_rows=240):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(n_rows) < 0.2, np.nan, rng.lognormal(size=n_rows)),
            "colour": rng.choice(["red", "green", "blue", None], n_rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n_rows), "D"),
            "rooms": rng.integers(1, 6, n_rows),
            "same": 1.0,
        }
    )
    return X, np.log(X["size"].fillna(3)) * (X["colour"] == "red") + X["rooms"] / 2


@pytest.mark.parametrize(
    "params", [{}, {"tilt": False}, {"max_features": 2}, {"preprocessing": "standard"}]
)
def test_values_of_categories_dates_and_gaps_are_exact(params):
    X, y = messy()
    model = regressor(**params).fit(X, y)
    rows, background = X[X["size"].isna()][:1], X[100:107]
    found = model.predict_contributions(rows, background)
    assert_allclose(found[0], by_definition(model.predict, rows, background), atol=1e-9)
    assert found[0, 4] == 0


@pytest.fixture(scope="module")
def wide():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 10))).add_prefix("x")
    return regressor(n_generations=1).fit(X, X.sum(axis=1)), X


@pytest.mark.parametrize(
    ("n_used", "tilt", "tolerance"), [(8, 0, 1e-9), (10, 0, 1e-3), (6, 0.5, 1e-9), (9, 0.5, 0.05)]
)
def test_values_of_neurons_on_many_columns(wide, n_used, tilt, tolerance):
    model, X, rng = deepcopy(wide[0]), wide[1], np.random.default_rng(1)
    is_used = np.arange(10) < n_used
    model.network_ = replace(
        model.network_,
        centers=rng.normal(size=(8, 10)),
        widths=np.where(is_used, rng.uniform(1.5, 4, (8, 10)), np.inf),
        tilts=tilt * is_used * rng.normal(size=(8, 10)),
        weights=rng.normal(size=(8, 1)),
        slopes=0 * model.network_.slopes,
    )
    found = model.predict_contributions(X[:3], X[50:62])
    expected = np.array([by_definition(model.predict, X[i : i + 1], X[50:62]) for i in range(3)])
    assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected[:, :-1])
    assert_allclose(found.sum(axis=1), model.predict(X[:3]), rtol=0, atol=1e-12)
    assert not found[:, n_used:-1].any()
    assert_allclose(model.predict_contributions(X[2:3], X[50:62]), found[2:], atol=1e-6)


X, y = wave()


@pytest.mark.parametrize(
    ("model", "target", "shape"),
    [
        (regressor(), y[:, None], (200, 4, 1)),
        (regressor(), np.column_stack([y, X[:, 2]]), (200, 4, 2)),
        (classifier(), bands()[1], (200, 4)),
        (classifier(), bands(n_classes=3)[1], (200, 4, 3)),
        (SurrogateFitness(regressor()), y, (200, 4)),
    ],
)
def test_values_of_every_output_are_exact_and_add_up(model, target, shape):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    found = model.fit(frame, target).predict_contributions(frame, frame[100:110])
    assert found.shape == shape
    assert_allclose(found.sum(axis=1), raw_output(model, frame), atol=1e-11)
    # The sum alone proves little: whatever it lacks is shared out among the columns.
    expected = by_definition(partial(raw_output, model), frame[:1], frame[100:110])
    assert_allclose(found[0], expected, atol=1e-8)


@pytest.mark.parametrize("n_columns", [3, 8])  # tilted neurons are enumerated, or else sampled
@pytest.mark.parametrize("estimator", [CoevoRBFRegressor, CoevoRBFClassifier])
def test_values_of_a_default_model_follow_the_definition(estimator, n_columns):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, n_columns))).add_prefix("x")
    y = np.sin(X.sum(axis=1) / 2) + X["x0"] * X["x1"]
    model = estimator(random_state=0).fit(X, y if estimator is CoevoRBFRegressor else y > 0)
    found = model.predict_contributions(X[:3], X[50:62])
    output = partial(raw_output, model)
    expected = np.array([by_definition(output, X[i : i + 1], X[50:62]) for i in range(3)])
    assert np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected[:, :-1])


def test_a_default_model_gives_each_column_its_own_term_of_a_sum():
    terms = np.column_stack([np.sin(1.5 * X[:, 0]), 0.5 * X[:, 1] ** 2, np.zeros(len(X))])
    expected = terms - terms.mean(axis=0)
    found = CoevoRBFRegressor(random_state=0).fit(X, y).predict_contributions(X)
    assert np.linalg.norm(found[:, :-1] - expected) < 0.2 * np.linalg.norm(expected)


def test_a_log_link_comes_after_the_sum():
    model = regressor(loss="gamma").fit(X, np.exp(y))
    assert_allclose(np.exp(model.predict_contributions(X).sum(axis=1)), model.predict(X))


def test_a_large_background_is_the_mean_of_its_parts():
    model = regressor().fit(X, y)
    first, second = (model.predict_contributions(X[:5], part) for part in (X[:50], X[50:]))
    assert_allclose(model.predict_contributions(X[:5], X), 0.25 * first + 0.75 * second, atol=1e-12)


def test_the_default_background_is_like_the_training_rows_but_holds_none_of_their_values():
    X, y = wave(600)
    X[:, 2] = X[:, 0] + 0.3 * X[:, 2]
    model = regressor().fit(X, y)
    background = model._summary.background
    assert not np.isin(background, X).any()
    assert np.corrcoef(background.T)[0, 2] > 0.85
    default, full = (model.predict_contributions(X[:20], rows) for rows in (None, X))
    assert np.linalg.norm(default - full) < 0.05 * np.linalg.norm(full[:, :-1])


def test_the_default_background_follows_weights_gaps_and_levels():
    X, y = messy()
    weights = np.where(X["colour"] == "red", 3.0, 1.0) * (X["rooms"] < 5)
    summary = regressor(n_generations=1).fit(X, y, weights)._summary
    assert summary.high[3] == 4
    for column, name in enumerate(["size", "colour"]):
        gaps = np.average(X[name].isna(), weights=weights)
        assert np.isnan(summary.background[:, column]).mean() == pytest.approx(gaps, abs=0.04)
    counts = np.unique(summary.background[:, 1], return_counts=True)[1]
    red = np.average(X["colour"] == "red", weights=weights)
    assert counts.max() / counts.sum() == pytest.approx(red, abs=0.06)


def test_refusals_and_a_model_without_a_summary():
    with pytest.raises(NotFittedError):
        regressor().predict_contributions(X)
    model = regressor().fit(X, y)
    for background in (X[:, :2], X[:0]):
        with pytest.raises(ValueError, match="background cannot be read"):
            model.predict_contributions(X, background)
    expected = model.predict_contributions(X[:2], X[:9])
    model._summary = None
    assert_array_equal(model.predict_contributions(X[:2], X[:9]), expected)
    with pytest.raises(ValueError, match="no default background"):
        model.predict_contributions(X)
    parts = model.explain(X)
    assert_array_equal(parts.centers, model.centers_[parts.neurons])
