"""What a regressor says past the range of its data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_coevo import CoevoRBFRegressor
from tests.models import coverage, regressor

SHAPES = {"straight": lambda x: 10 * x, "convex": lambda x: 10 * x**2, "concave": np.sqrt}


def fitted(shape, **params):
    rng = np.random.default_rng(0)
    X = rng.random((600, 3))
    return regressor(**params).fit(X, rng.normal(20 + SHAPES[shape](X[:, 0]) + X[:, 1], 0.05))


def along(values):
    return np.column_stack([values, np.full((len(values), 2), 0.5)])


def test_a_straight_trend_carries_on_within_its_interval():
    model, x = fitted("straight"), np.linspace(1.02, 1.25, 50)
    assert_allclose(model.predict(along(x)), 20.5 + 10 * x, atol=0.3)
    assert coverage(model, along(x), 20.5 + 10 * x) == 1


@pytest.mark.parametrize("shape", SHAPES)
def test_a_trend_never_turns_back(shape):
    x = np.r_[np.linspace(-3, 0, 100), np.linspace(1, 4, 100)]
    found = fitted(shape).predict(along(x))
    # The parabola is flat at 0, so noise of 0.05 decides the sign of its slope there.
    allowed = np.where((x <= 0) & (shape == "convex"), 0.02, 1e-9)
    assert (np.maximum.accumulate(found) - found < allowed).all()


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson"])
def test_a_wild_value_gives_a_tame_answer(loss):
    model, X = fitted("straight", loss=loss), along([-1e300, -50, 50, 1e300])
    found = model.predict(X)
    assert_allclose(found[[0, 3]], found[[1, 2]])
    assert 10 < found[0] < 20
    assert 31 < found[3] < 42
    assert np.ptp(model.predict_interval(X)) < 100


@pytest.mark.parametrize("as_date", [True, False])
def test_growth_with_seasons_beats_repeating_the_last_year(as_date):
    months, t = pd.date_range("2010-01-01", periods=144, freq="MS"), np.arange(144)
    y = np.random.default_rng(0).normal((100 + 2.5 * t) * (1 + 0.15 * np.sin(t * np.pi / 6)), 5)
    X = pd.DataFrame({"date": months} if as_date else {"year": months.year, "month": months.month})
    found = CoevoRBFRegressor(random_state=0).fit(X[:120], y[:120]).predict(X[120:])
    assert np.linalg.norm(found - y[120:]) < 0.7 * np.linalg.norm(np.tile(y[108:120], 2) - y[120:])
