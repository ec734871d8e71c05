"""`predict` is smooth, and `predict_gradient` is its derivative."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from sklearn_coevo import CoevoRBFRegressor
from tests.models import regressor

DAY = pd.Timedelta(days=1)
# A small step along each column that has a derivative, and the unit of that derivative.
STEPS = dict.fromkeys(["plain", "skewed", "spike", "gappy", "flag", "constant"], (1e-6, 1))
STEPS |= dict.fromkeys(["date", "duration"], (pd.Timedelta(seconds=1), DAY))


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    U, days = rng.random((5, n_rows)), rng.uniform(0, 800, n_rows)
    X = pd.DataFrame(
        {
            "plain": 100 * U[0],
            "skewed": np.exp(6 * U[1]),
            "spike": np.where(U[2] < 0.1, 900 + U[2], U[2]),
            "gappy": np.where(U[3] < 0.2, np.nan, U[3]),
            "flag": rng.integers(2, size=n_rows) * 1.0,
            "constant": 3.0,
            "date": pd.Timestamp("2020-01-01") + days * DAY,
            "duration": U[4] * 5 * DAY,
            "kind": rng.choice([*"abc"], n_rows),
        }
    )
    y = 3 + np.sin(3 * U).sum(axis=0) + X["flag"] + (X["kind"] == "a") + np.sin(2 * np.pi * days)
    return X, y.to_numpy()


@pytest.mark.parametrize(
    ("params", "n_outputs"),
    [
        ({}, 1),
        ({"preprocessing": "standard", "tilt": False}, 1),
        ({"max_features": 2}, 1),
        ({"loss": "absolute_error"}, 1),
        ({"loss": "quantile", "quantile": 0.8}, 2),
        ({"loss": "poisson"}, 1),
        ({"loss": "gamma"}, 2),
    ],
)
def test_the_gradient_is_that_of_finite_differences(params, n_outputs):
    (X, y), X_new = table(300, 0), table(30, 1)[0]
    model = regressor(**params).fit(X, y if n_outputs == 1 else np.column_stack([y, 50 * y**2]))
    X_new["plain"] = np.linspace(-100, 200, 30)  # also where the trend levels off
    found = model.predict_gradient(X_new)
    assert found.shape == (30, 9, 2)[: 1 + n_outputs]
    assert np.isnan(found[:, -1]).all()
    for j, (name, (step, unit)) in enumerate(STEPS.items()):
        up, down = (model.predict(X_new.assign(**{name: X_new[name] + s})) for s in (step, -step))
        expected = (up - down) / (2 * step / unit)
        expected[X_new[name].isna()] = np.nan
        assert_allclose(found[:, j], expected, rtol=1e-4, atol=1e-7 * up.max(), err_msg=name)


@pytest.fixture(scope="module")
def bowl():
    X = np.random.default_rng(0).random((200, 4))
    return CoevoRBFRegressor(random_state=0).fit(X, np.square(X - 0.7).sum(axis=1))


def test_scipys_default_step_sees_the_slope(bowl):
    found = bowl.predict(0.3 + 1.5e-8 * np.eye(5, 4))
    assert_allclose((found[:4] - found[4]) / 1.5e-8, -0.8, atol=0.02)


@pytest.mark.parametrize("exact", [False, True])
def test_minimize_finds_the_bottom_from_any_start(bowl, exact):
    jac = (lambda x: bowl.predict_gradient([x])[0]) if exact else None
    for start in np.random.default_rng(1).random((20, 4)):
        found = minimize(lambda x: bowl.predict([x])[0], start, jac=jac, bounds=[(0, 1)] * 4)
        assert_allclose(found.x, 0.7, atol=0.02)
