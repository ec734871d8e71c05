"""Monotone constraints hold for every row and value, and cost little where they are true."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import root_mean_squared_error as rmse

from sklearn_coevo import CoevoRBFRegressor, SurrogateFitness, export_text, readable_params
from sklearn_coevo._rbf.monotone import solve_signed
from tests.models import classifier, raw_output, regressor

# From far below the training values to far above, and densely among them
VALUES = np.r_[-1e300, -1e6, -30, np.linspace(-6, 6, 61), 30, 1e6, 1e300]


def contrary(seed, n_rows=200, n_columns=4):
    """A target that rises and falls in every column, with gaps, a flag and a long tail."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    X[:, 1], X[:, 2] = X[:, 1] > 0, np.exp(X[:, 2])
    y = np.sin(2 * X[:, :4] @ rng.normal(size=(4, 3))).sum(axis=1) + X[:, 0] * X[:, 3]
    X[rng.random(X.shape) < 0.03] = np.nan
    return X, y + rng.normal(0, 0.1, n_rows)


def worst_step(predict, X, directions):
    """Return the largest step against a constraint, as some rows sweep each column."""
    rows, worst = np.vstack([X[:8], 5 * X[8:12]]), 0.0
    for j in np.flatnonzero(directions):
        swept = rows.repeat(len(VALUES), axis=0)
        swept[:, j] = np.tile(VALUES, len(rows))
        outputs = predict(swept).reshape(len(rows), len(VALUES), -1)
        worst = max(worst, (-directions[j] * np.diff(outputs, axis=1)).max())
    return worst


SETTINGS = [
    {},
    {"n_neurons": "auto"},
    {"refit": False},
    {"learning_mode": "none"},
    {"learning_mode": "baldwinian"},
    {"breeding": "sane", "credit_strategy": "weights"},
    {"readout": "solved", "tilt": False},
    {"max_features": 2},
    {"validation_fraction": None},
    {"max_time": 1e-9},
    readable_params(5) | {"n_neurons": "auto"},
]
LOSSES = ["classes", "squared_error", "absolute_error", "quantile", "poisson", "tweedie", "gamma"]


def fit_contrary(seed, loss, directions, params):
    X, y = contrary(seed, n_columns=len(directions))
    params = params | {"monotonic_cst": directions}
    if loss == "classes":
        return X, classifier(**params).fit(X, y > 0)
    y = y if loss == "squared_error" else np.exp(y)
    return X, regressor(loss=loss, quantile=0.8, **params).fit(X, y)


@pytest.mark.parametrize("params", SETTINGS, ids=str)
@settings(max_examples=5, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    loss=st.sampled_from(LOSSES),
    directions=st.lists(st.sampled_from([1, -1, 0]), min_size=4, max_size=4).filter(any),
)
def test_constraints_hold_for_any_row_and_value(params, seed, loss, directions):
    X, model = fit_contrary(seed, loss, directions, params)
    assert worst_step(lambda rows: raw_output(model, rows), X, directions) < 1e-9


@pytest.mark.parametrize("loss", LOSSES)
def test_without_them_the_same_fit_is_not_monotone(loss):
    directions = [1, -1, 1, -1]
    for cst, holds in ((directions, True), ([0] * 4, False)):
        X, model = fit_contrary(0, loss, cst, {"n_neurons": "auto"})
        assert (
            worst_step(lambda rows, m=model: raw_output(m, rows), X, directions) < 1e-9
        ) == holds


def test_in_a_wide_table_for_several_outputs_and_through_a_surrogate():
    directions = [1, 0, -1, 1] + [0] * 196
    X, y = contrary(0, n_columns=200)
    inner = regressor(monotonic_cst=directions, network_population=4)
    model = SurrogateFitness(inner, schedule="linear", q1=1, q2=2).fit(X, np.c_[y, -X[:, 3] > 0])
    assert worst_step(model.predict, X, directions) < 1e-9


def test_a_constraint_on_a_copy_of_a_column_holds_as_both_move():
    x = np.linspace(0, 6, 200)
    predicted = regressor(monotonic_cst=[0, 1]).fit(np.c_[x, x], np.sin(x)).predict(np.c_[x, x])
    assert np.diff(predicted).min() > -1e-9


def test_in_the_exported_graph_and_a_saved_model():
    import onnxruntime

    from sklearn_coevo.onnx import to_onnx

    directions = [1, -1, 1, -1]
    X, model = fit_contrary(1, "tweedie", directions, {"n_neurons": "auto"})
    session = onnxruntime.InferenceSession(to_onnx(model, X).SerializeToString())
    assert worst_step(lambda rows: session.run(None, {"X": rows})[0], X, directions) < 1e-9
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_true_constraints_fit_better_than_boosting_and_leave_other_columns_free():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-2, 2, (2000, 3)), columns=["up", "down", "free"])
    truth = np.tanh(2 * X["up"]) * (2 + np.sin(2 * X["free"])) - np.exp(X["down"] / 2)
    y, cst = truth + rng.normal(0, 0.3, 2000), {"up": 1, "down": -1}
    models = CoevoRBFRegressor(random_state=0), HistGradientBoostingRegressor()
    ours, boosting = (
        rmse(
            truth[1000:], m.set_params(monotonic_cst=cst).fit(X[:1000], y[:1000]).predict(X[1000:])
        )
        for m in models
    )
    assert ours < boosting


def test_a_dates_trend_is_constrained_and_its_week_is_not():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=120)})
    steps = np.arange(120)
    y = 5 * (steps % 7 > 4) + np.abs(steps - 40) / 10
    model = CoevoRBFRegressor(monotonic_cst={"day": 1}, random_state=0).fit(days, y)
    by_week = model.predict(pd.DataFrame({"day": pd.date_range("2023-01-02", periods=700)}))
    by_week = by_week.reshape(-1, 7)
    assert np.diff(by_week, axis=0).min() > -1e-9
    assert by_week[60, 5] - by_week[61, 0] > 3


def test_a_short_series_cannot_fall_by_way_of_a_season():
    days = pd.DataFrame({"day": pd.date_range("2021-01-01", periods=300)})
    y = np.random.default_rng(0).normal(-np.arange(300) / 30, 0.3)
    model = regressor(monotonic_cst={"day": 1}).fit(days, y)
    assert np.diff(model.predict(days[::7])).min() > -0.2


def test_a_threshold_stays_sharp_and_a_series_is_read_by_name():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(18, 90, 1500), "other": rng.normal(size=1500)})
    y = 3 * (X["age"] >= 65) + X["other"] + rng.normal(0, 0.3, 1500)
    model = CoevoRBFRegressor(monotonic_cst=pd.Series({"other": 0, "age": 1}), random_state=0)
    found = model.fit(X, y).predict(pd.DataFrame({"age": range(18, 90), "other": 0}))
    assert np.diff(found).min() > -1e-9
    assert_allclose(found, 3 * (np.arange(18, 90) >= 65), atol=0.25)


def test_a_readable_model_can_be_put_into_words():
    X = pd.DataFrame(np.random.default_rng(0).uniform(0, 9, (300, 2)), columns=["debt", "age"])
    model = CoevoRBFRegressor(**readable_params(3), monotonic_cst={"debt": 1}, random_state=0)
    model.fit(X, np.tanh(X["debt"] - 6) + np.cos(X["age"] / 2))
    assert "debt" in export_text(model)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"monotonic_cst": {"town": 1}}, "Column 'town' of X holds categories"),
        ({"monotonic_cst": {"Debt": 1}}, r"names \['Debt'\], but X has no such column"),
        ({"monotonic_cst": [1]}, "each of the 2 columns"),
        ({"monotonic_cst": {"debt": 2}}, "must give 1, -1 or 0"),
        ({"monotonic_cst": "up"}, "must give 1, -1 or 0"),
        ({"monotonic_cst": [1, 0], "readout": "drawn"}, "readout='drawn'"),
        ({"monotonic_cst": [1, 0], "preprocessing": "standard"}, "preprocessing='standard'"),
    ],
)
def test_what_cannot_be_kept_is_refused(params, message):
    X = pd.DataFrame({"debt": np.arange(30.0), "town": list("abc") * 10})
    with pytest.raises(ValueError, match=message):
        regressor(**params).fit(X, np.arange(30))


def test_more_classes_and_a_changed_constraint_are_refused():
    X, y = contrary(0)
    with pytest.raises(ValueError, match="needs two classes, but y has 3"):
        classifier(monotonic_cst=[1, 0, 0, 0]).fit(X, np.digitize(y, [-1, 1]))
    model = regressor(warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="monotonic_cst"):
        model.set_params(monotonic_cst=[1, 0, 0, 0]).fit(X, y)


@pytest.mark.parametrize("signs", [[0, 0, 0, 0], [1, -1, 1, -1], [0, -1, 0, 1]])
def test_the_signed_solve_equals_bounded_least_squares(signs):
    rng, signs = np.random.default_rng(0), np.array(signs)
    A, B = rng.normal(size=(9, 4)), rng.normal(size=(9, 5))
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    expected = [lsq_linear(A, b, bounds, method="bvls").x for b in B.T]
    assert_allclose(solve_signed(A.T @ A, A.T @ B, signs).T, expected, atol=1e-10)
