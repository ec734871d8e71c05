"""The model estimates the weighted mean, probability or quantile that its training rows show."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import root_mean_squared_error as rmse

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor
from tests.models import bands, classifier, regressor, wave

LEVELS = {"absolute_error": 0.5, "quantile": 0.85}
N_ROWS = 1500


def customers(loss, seed, share_blank, weighting, size):
    """Return a table, its targets and weights, and its segments.

    Some customers have no history, and the targets of one plan are `size` times as large.
    """
    rng = np.random.default_rng(seed)
    plan, is_blank = rng.integers(4, size=N_ROWS), rng.random(N_ROWS) < share_blank
    history = np.where(is_blank[:, None], np.nan, rng.normal(size=(N_ROWS, 2)))
    X = pd.DataFrame(history, columns=["visits", "orders"]).assign(plan=pd.Categorical(plan))
    is_heavy = (rng.random(N_ROWS) < 0.06) & (weighting == "survey")
    effect = plan / 3 + np.nan_to_num(np.sin(2 * history[:, 0]), nan=-2) + is_heavy
    weights = {
        "none": np.ones(N_ROWS),
        "survey": np.where(is_heavy, 4000, 50) * rng.integers(2, 5, N_ROWS),
        "exposure": rng.uniform(0.01, 1, N_ROWS) ** 2,
    }[weighting]
    buys = rng.random(N_ROWS) < expit(effect - 1)
    amounts = np.exp(effect / 2) * rng.gamma(6, 5, N_ROWS) * np.where(plan == 0, size, 1)
    y = {"classes": buys, "squared_error": buys * amounts, "poisson": buys * amounts}
    segments = [is_blank, ~is_blank, *(plan == k for k in range(4))]
    return X, y.get(loss, amounts), weights, [rows for rows in segments if rows.sum() > 100]


@pytest.mark.parametrize("loss", ["classes", "squared_error", "poisson", "gamma", *LEVELS])
@pytest.mark.parametrize("weighting", ["none", "survey", "exposure"])
@settings(max_examples=2, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 999),
    share_blank=st.sampled_from([0.4, 0, 0.8]),
    size=st.sampled_from([30, 1]),
)
def test_no_large_segment_contradicts_the_model(loss, weighting, seed, share_blank, size):
    X, y, weights, segments = customers(loss, seed, share_blank, weighting, size)
    if loss == "classes":
        found = CoevoRBFClassifier(random_state=0).fit(X, y, weights).predict_proba(X)[:, 1]
    else:
        model = CoevoRBFRegressor(loss=loss, quantile=LEVELS.get(loss), random_state=0)
        found = model.fit(X, y, weights).predict(X)
    gaps = (y <= found) - LEVELS[loss] if loss in LEVELS else y - found
    for rows in segments:
        shares = weights[rows] / weights[rows].sum()
        mean_gap = shares @ gaps[rows]
        assert abs(mean_gap) < 4 * np.linalg.norm(shares * (gaps[rows] - mean_gap))
    if loss not in LEVELS:
        assert weights @ found == pytest.approx(weights @ y, rel=1e-5)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma"])
@pytest.mark.parametrize("params", [{}, {"cv": 2}, {"max_terms": 3, "n_neurons": "auto"}])
def test_each_outputs_predictions_add_up(loss, params):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": pd.Categorical(rng.integers(40, size=400)), "x": rng.random(400)})
    y = rng.lognormal(rng.normal(size=(40, 2))[X.shop], [0.5, 1.5])
    weights = rng.uniform(0.1, 5, 400)
    found = regressor(loss=loss, **params).fit(X, y, weights).predict(X)
    assert_allclose(weights @ found, weights @ y, rtol=1e-5)


@pytest.mark.parametrize("class_weight", [None, {0: 1, 1: 1, 2: 20}])
@pytest.mark.parametrize("readout", ["auto", "solved"])
def test_each_classes_probabilities_add_up(class_weight, readout):
    X, y = bands(1500, noise=0.5)
    y[::300] = 2
    weights = np.random.default_rng(0).uniform(1, 3, 1500)
    model = classifier(class_weight=class_weight, readout=readout).fit(X, y, weights)
    weights *= np.where(y == 2, 20 if class_weight else 1, 1)
    assert_allclose(weights @ model.predict_proba(X), np.bincount(y, weights), rtol=1e-5)


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
@pytest.mark.parametrize("seed", range(4))
def test_a_few_huge_predictions_do_not_scale_the_others(loss, seed):
    rng = np.random.default_rng(1)
    X = np.c_[1 + rng.pareto(1.1, 2000), rng.normal(size=2000)]
    y, is_usual = X[:, 0] * rng.gamma(4, 1 / 4, 2000), X[:, 0] < 30
    found = CoevoRBFRegressor(loss=loss, random_state=seed).fit(X, y).predict(X)
    assert found.sum() == pytest.approx(y.sum(), rel=1e-5)
    assert found[is_usual].sum() == pytest.approx(y[is_usual].sum(), rel=0.05)


def test_a_large_segment_without_events_gets_next_to_none():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=8000), rng.random(8000) < 0.5]
    y = rng.random(8000) < expit(X[:, 0]) * X[:, 1]
    assert classifier().fit(X, y).predict_proba(X[X[:, 1] == 0])[:, 1].mean() < 0.004


@pytest.mark.parametrize("make", [classifier, lambda **params: regressor(loss="poisson", **params)])
def test_running_out_of_time_erases_no_rare_event(make):
    X = np.random.default_rng(0).normal(size=(6000, 60))
    model = make(max_time=1e-3).fit(X, np.arange(6000) < 2)
    found = model.predict_proba(X)[:, 1] if hasattr(model, "classes_") else model.predict(X)
    assert found.sum() > 0.2


def test_totals_hold_where_a_few_rows_are_capped():
    X, y = wave(400)
    weights = np.where(np.arange(400) < 3, 40.0, 1)
    assert weights @ regressor().fit(X, y, weights).predict(X) == pytest.approx(weights @ y)


def test_one_overwhelming_row_does_not_shift_the_other_probabilities():
    (X, y), (X_new, _) = bands(500, noise=0.5), bands(seed=1)
    weights = np.append(1e7, np.ones(499))
    plain, weighted = (classifier().fit(X, y, w).predict_proba(X_new) for w in (None, weights))
    assert rmse(plain, weighted) < 0.12


def test_a_straight_line_does_not_outvote_a_quiet_level():
    gaps = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        codes = rng.integers(5, size=2000)
        X = np.c_[codes, rng.normal(size=(2000, 4))]
        buys = rng.random(2000) < np.array([0.15, 0.25, 0.1, 0.35, 0.4])[codes]
        y = buys * rng.gamma(3, 30, 2000)
        found = CoevoRBFRegressor(random_state=seed).fit(X, y).predict(X)
        gaps.append(np.mean((found - y)[codes == 2]))
    assert np.mean(gaps) < 7  # a line is off by 13.5, and the noise's deviation is 45
