"""Intervals hold in each segment, and past the data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import gamma
from sklearn.model_selection import TimeSeriesSplit

from sklearn_coevo import CoevoRBFRegressor
from tests.models import coverage, widths


def defaults(**params):
    return CoevoRBFRegressor(random_state=0, **params)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def shops(rng, n_shops=30, n_rows=8000):
    """Return a table in which every third shop is eight times as noisy, and no more than that."""
    shop, x = rng.integers(n_shops, size=n_rows), rng.normal(size=n_rows)
    noise = np.where(shop % 3, 0.5, 4)
    X = pd.DataFrame({"shop": pd.Categorical(shop), "x": x})
    return X, rng.normal(5 * np.sin(2 * x), noise), noise


@pytest.mark.parametrize("form", ["category", "codes", "validation rows"])
def test_a_column_that_changes_only_the_noise(rng, form):
    X, y, noise = shops(rng, 6 if form == "codes" else 30)
    X = X.astype(float) if form == "codes" else X
    given = {"X_val": X[3000:4000], "y_val": y[3000:4000]} if form == "validation rows" else {}
    model = defaults().fit(X[:3000], y[:3000], **given)
    for size in (0.5, 4):
        rows = 4000 + np.flatnonzero(noise[4000:] == size)
        assert coverage(model, X.iloc[rows], y[rows]) == pytest.approx(0.9, abs=0.04)
        assert widths(model, X.iloc[rows]).mean() == pytest.approx(3.29 * size, rel=0.25)
        assert model.predict(X.iloc[rows], return_std=True)[1].mean() == pytest.approx(
            size, rel=0.25
        )


def test_a_new_shop_may_be_a_noisy_one(rng):
    X, y, _ = shops(rng)
    model = defaults().fit(X[:4000], y[:4000])
    assert coverage(model, X[4000:].assign(shop=99), y[4000:]) == pytest.approx(0.9, abs=0.05)


def test_a_quantile_follows_each_levels_noise(rng):
    X, y, noise = shops(rng)
    is_below = y < defaults(loss="quantile", quantile=0.9).fit(X[:4000], y[:4000]).predict(X)
    shares = [is_below[4000:][noise[4000:] == size].mean() for size in (0.5, 4)]
    assert_allclose(shares, 0.9, atol=0.035)


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_arms_that_differ_in_how_often_and_how_much_they_buy(rng, loss):
    chances, sizes = np.array([0.3, 0.15, 0.15]), np.array([10, 10, 40])
    arm = rng.integers(3, size=12_000)
    y = (rng.random(12_000) < chances[arm]) * rng.gamma(5, sizes[arm])
    low, high = defaults(loss=loss).fit(arm[:, None], y).predict_interval([[0], [1], [2]]).T
    assert (low == 0).all()
    assert_allclose(high, gamma.ppf(1 - 0.05 / chances, 5, scale=sizes), rtol=0.12)


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_an_event_gets_the_outcomes_that_are_likely_enough(rng, loss):
    x = rng.random((6000, 1))
    model = defaults(loss=loss).fit(x, 1.0 * (rng.random(6000) < 0.7 * x[:, 0] ** 3))
    assert model.predict_interval([[0.1], [0.7], [0.95]]).tolist() == [[0, 0], [0, 1], [0, 1]]


def test_the_largest_of_many_series(rng):
    sizes, (city, month) = np.exp(np.linspace(3, 8.5, 30)), np.indices((30, 108)).reshape(2, -1)
    y = rng.poisson(
        sizes[city] * np.exp(0.2 * np.sin(month * np.pi / 6) + rng.normal(0, 0.1, 3240))
    )
    months = pd.date_range("2010-01-01", periods=108, freq="MS")
    X = pd.DataFrame({"city": pd.Categorical(city), "month": months[month], "y": y})
    X = X.sort_values("month", kind="stable")
    y, past = X.pop("y").to_numpy(), 30 * 84
    model = defaults(loss="poisson", cv=TimeSeriesSplit(4, test_size=360)).fit(X[:past], y[:past])
    for cities in (range(26, 30), range(10)):
        rows = past + np.flatnonzero(X["city"][past:].isin(cities))
        assert 0.85 < coverage(model, X.iloc[rows], y[rows]) < 0.99


def test_a_rising_whole_number_goes_on_rising():
    week = np.arange(500.0)[:, None]
    y = week[:, 0] // 25
    # The data ends just before a step, just after one, and in between.
    fits = {n: defaults().fit(week[:n], y[:n]) for n in (400, 405, 390)}
    shares = [coverage(model, week[n:], y[n:]) for n, model in fits.items()]
    assert min(shares) > 0.6
    assert np.mean(shares) > 0.85


def test_the_widening_follows_how_well_a_line_has_forecast(rng):
    t, noise = np.arange(360.0)[:, None], rng.normal(size=360)
    growth = {}
    for name, wandering in (("straight", 0), ("wandering", rng.normal(size=360).cumsum())):
        model = defaults().fit(t[:300], (0.05 * t[:, 0] + wandering + noise)[:300])
        growth[name] = widths(model, t[-1:])[0] / widths(model, t[:300]).mean()
    assert growth["straight"] < 1.3
    assert growth["wandering"] > 3


@pytest.mark.parametrize("way", [1, -1])
def test_random_walks_are_covered_without_cv(rng, way):
    t, walks = way * np.arange(180.0)[:, None], rng.normal(0.2, 1, (12, 180)).cumsum(axis=1) - 20
    shares = [coverage(defaults().fit(t[:150], y[:150]), t[150:], y[150:]) for y in walks]
    assert 0.8 < np.mean(shares) < 0.99


def test_a_fall_that_ended_long_ago_does_not_widen_a_forecast(rng):
    t = np.arange(430.0)[:, None]
    y = rng.normal(5 + 500 * np.exp(-t[:, 0] / 25))
    model = defaults().fit(t[:400], y[:400])
    assert coverage(model, t[400:], y[400:]) > 0.8
    assert widths(model, t[400:]).mean() < 20


def daily(n_days):
    return pd.DataFrame({"day": pd.date_range("2020-01-01", periods=n_days)})


def test_wandering_is_told_from_a_season(rng):
    X, peak = daily(1130), 40 * np.exp(-((np.arange(1130) % 365 - 180) ** 2) / 200)
    walks = rng.normal(size=(6, 1130)).cumsum(axis=1) + rng.normal(100, 2, (6, 1130))
    shares = [coverage(defaults().fit(X[:1085], y[:1085]), X[1085:], y[1085:]) for y in walks]
    assert np.mean(shares) > 0.8
    seasonal = defaults().fit(X[:1085], rng.normal(100 + peak, 2)[:1085])
    assert widths(seasonal, X[1085:]).mean() < 2 * 3.29 * 2


def test_the_calm_before_a_launch_does_not_inflate_a_forecast(rng):
    X, y = daily(1130), rng.poisson(20.0 * (np.arange(1130) >= 1040))
    model = defaults().fit(X[:1100], y[:1100])
    assert coverage(model, X[1100:], y[1100:]) > 0.8
    assert widths(model, X[1100:]).mean() < 3 * 3.29 * np.sqrt(20)


@pytest.mark.parametrize("cycle", ["winter", "Saturday"])
def test_noise_that_comes_round_is_forecast(rng, cycle):
    X = pd.DataFrame({"date": pd.date_range("2021-01-01", "2024-09-30")})
    dates, is_past = X["date"].dt, X["date"] < "2023-10-01"
    is_noisy = dates.month.isin([11, 12, 1, 2]) if cycle == "winter" else dates.day_of_week == 5
    y = rng.normal(200, np.where(is_noisy, 20, 4))
    model = defaults().fit(X[is_past], y[is_past])
    assert coverage(model, X[is_noisy & ~is_past], y[is_noisy & ~is_past]) > 0.78
    assert widths(model, X[~is_noisy & ~is_past]).mean() < 1.6 * 3.29 * 4


def test_a_common_largest_value_does_not_lend_its_noise_to_the_next_ones(rng):
    x = np.where(rng.random(6000) < 0.3, 999, rng.random(6000))
    X, y = x[:, None], rng.normal(0, np.where(x == 999, 2, 20))
    highest = np.flatnonzero((x > 0.92) & (x < 1) & (np.arange(6000) >= 2000))
    assert coverage(defaults().fit(X[:2000], y[:2000]), X[highest], y[highest]) > 0.82


def test_days_that_are_always_zero_do_not_make_the_future_look_remote(rng):
    X = daily(758)
    is_open = np.arange(758) % 7 > 0
    y = rng.poisson(120 * is_open)
    model = defaults(loss="poisson", cv=TimeSeriesSplit(4, test_size=28)).fit(X[:730], y[:730])
    found = widths(model, X[730:])
    assert found[is_open[730:]].mean() < 1.8 * 3.29 * np.sqrt(120)
    assert found[~is_open[730:]].mean() < 25
