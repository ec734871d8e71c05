"""The quantile losses where a segment lies far from the others, or is far quieter."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from sklearn_coevo import CoevoRBFRegressor, export_text, readable_params
from sklearn_coevo.onnx import to_onnx
from tests.models import coverage, regressor


def segments(factor, share, seed=0, n_rows=2000):
    """Return X with a flag in its last column, y, and y's median and deviation."""
    rng = np.random.default_rng(seed)
    X = np.c_[rng.uniform(-2, 2, n_rows), rng.random(n_rows) < share]
    median = np.where(X[:, 1], factor, 1) * (10 + np.sin(2 * X[:, 0]))
    deviation = np.abs(median) / 25
    return X, rng.normal(median, deviation), median, deviation


@pytest.mark.parametrize(
    ("factor", "share", "quantile"),
    [(100, 0.08, 0.5), (1e7, 0.08, 0.9), (-500, 0.1, 0.2), (1e4, 0.5, 0.9), (0.02, 0.2, 0.5)],
)
def test_both_segments_get_their_own_quantile(factor, share, quantile):
    X, y, median, deviation = segments(factor, share)
    found = (
        CoevoRBFRegressor(loss="quantile", quantile=quantile, random_state=0).fit(X, y).predict(X)
    )
    errors = np.abs((found - median) / deviation - norm.ppf(quantile))
    for rows in (X[:, 1] == 1, X[:, 1] == 0):
        assert np.mean(y[rows] <= found[rows]) == pytest.approx(quantile, abs=0.06)
        assert np.median(errors[rows]) < 1


def test_the_quantile_of_a_quiet_segment_is_not_pushed_outwards():
    rng = np.random.default_rng(0)
    X = np.c_[rng.random(3000), rng.random(3000) < 0.3]
    y = X[:, 0] + np.where(X[:, 1], 0.15, 3) * rng.normal(size=3000)
    is_below = y <= regressor(loss="quantile", quantile=0.9).fit(X, y).predict(X)
    assert is_below[X[:, 1] == 1].mean() == pytest.approx(0.9, abs=0.04)


def test_a_straight_effect_with_a_long_tail_stays_straight():
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 1.5, (1500, 2))
    model = CoevoRBFRegressor(loss="absolute_error", random_state=0)
    found = model.fit(X, X @ [3, 2] + rng.normal(0, 0.5, 1500)).predict(X)
    assert np.abs(found - X @ [3, 2]).mean() < 0.1


def test_a_far_segment_does_not_inflate_the_other_contributions():
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(-2, 2, 1500), rng.random(1500) < 0.2]
    y = X @ [5, 1e5] + np.sin(3 * X[:, 0]) + rng.normal(0, 0.3, 1500)
    model = regressor(loss="absolute_error", n_neurons=24).fit(X, y)
    values = model.predict_contributions([[1.0, 1.0]], background=[[-1.0, 0.0]])
    assert model._target.warps
    assert_allclose(values[0, :2], [10 + 2 * np.sin(3), 1e5], atol=1)


@pytest.fixture(scope="module")
def far():
    """A model of two outputs, of which only the second has a far segment."""
    X, y, *_ = segments(300, 0.1)
    model = CoevoRBFRegressor(loss="absolute_error", random_state=0)
    model.fit(X, np.c_[segments(1, 0.1)[1], y])
    assert list(model._target.warps) == [1]
    return model, X[:60]


def test_explanations_are_in_the_targets_units(far):
    model, X = far
    values, told = model.predict_contributions(X), model.explain(X)
    assert_allclose(values.sum(axis=1), model.predict(X))
    assert_allclose(told.bias + told.contributions.sum(axis=1) + told.rest, model.predict(X))
    assert (values[X[:, 1] == 1, 1, 1] > 2000).all()


def test_the_gradient_equals_finite_differences(far):
    (model, X), step = far, np.array([1e-6, 0])
    expected = (model.predict(X + step) - model.predict(X - step)) / 2e-6
    assert_allclose(model.predict_gradient(X)[:, 0], expected, rtol=1e-4, atol=1e-5)


def test_the_export_agrees(far):
    to_onnx(*far)  # which compares the graph with the model


def test_intervals_and_deviations_hold_in_both_segments(far):
    model, (X, y, *_) = far[0], segments(300, 0.5, seed=1)
    mean, std = model.predict(X, return_std=True)
    for rows in (X[:, 1] == 1, X[:, 1] == 0):
        assert 0.8 < coverage(model, X[rows], y[rows, None])[1] < 0.98
        assert 0.75 < np.mean(np.abs(y - mean[:, 1])[rows] < 1.645 * std[rows, 1]) < 0.98


def test_the_text_says_what_its_sums_stand_for():
    X, y, *_ = segments(300, 0.1, n_rows=400)
    X = pd.DataFrame(X, columns=["x", "wholesale"])
    model = CoevoRBFRegressor(**readable_params(n_terms=3), loss="absolute_error", random_state=0)
    text = " ".join(export_text(model.fit(X, y)).split())
    pairs = text.partition("a scale of its own: ")[2].rstrip(".").split(", ")
    sums, values = np.array([pair.replace(",", "").split(" for ") for pair in pairs], float).T
    outputs = model.network_.predict(model._preprocessor.transform(X.to_numpy()))[:, 0]
    assert_allclose(np.interp(outputs, sums, values), model.predict(X), rtol=0.15)
