"""Intervals hold what they promise, and widen where the data ends."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import logistic, poisson

from sklearn_coevo import CoevoRBFRegressor
from sklearn_coevo._calibration.intervals.shape import LEVELS, at_odds
from sklearn_coevo._inputs.encoding.targets import _limits
from tests.models import coverage, regressor, wave, widths

N_ROWS = 4000
# Each makes a target from a signal between 0 and 2, and a random generator.
TARGETS = {
    "normal": lambda f, rng: rng.normal(f, 0.2),
    "skewed": lambda f, rng: rng.lognormal(f, 0.6),
    "counts": lambda f, rng: rng.poisson(np.exp(1.5 * f)),
    "zeros": lambda f, rng: rng.lognormal(f, 0.6) * (rng.random(len(f)) < 0.6),
    "clipped": lambda f, rng: rng.normal(f, 0.3).clip(0.7, 1.6),
}


@cache
def fitted(target, loss="squared_error"):
    """Return a model, and new rows with their targets."""
    rng = np.random.default_rng(0)
    X = rng.random((N_ROWS + 4000, 3))
    y = TARGETS[target](np.sin(3 * X[:, 0]) + X[:, 1], rng)
    model = regressor(loss=loss, quantile=0.8, n_islands=4)
    return model.fit(X[:N_ROWS], y[:N_ROWS]), X[N_ROWS:], y[N_ROWS:]


@pytest.mark.parametrize(
    ("target", "loss"),
    [("normal", "squared_error")]
    + [("skewed", loss) for loss in ("squared_error", "absolute_error", "gamma", "quantile")],
)
def test_intervals_hold_their_share(target, loss):
    model, X, y = fitted(target, loss)
    for share in (0.5, 0.8, 0.9, 0.95):
        assert coverage(model, X, y, share) == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "absolute_error"])
def test_counts_get_the_whole_numbers_that_are_their_quantiles(loss):
    model, X, y = fitted("counts", loss)
    means = np.exp(1.5 * (np.sin(3 * X[:, :1]) + X[:, 1:2]))
    for share in (0.5, 0.9):
        ends = model.predict_interval(X, share)
        assert_array_equal(ends, np.rint(ends))
        assert np.abs(ends - poisson.ppf([0.5 - share / 2, 0.5 + share / 2], means)).mean() < 0.5
        assert coverage(model, X, y, share) > share


@pytest.mark.parametrize(
    ("target", "loss"),
    [("zeros", "poisson"), ("zeros", "tweedie"), ("zeros", "absolute_error"), ("clipped", "gamma")],
)
def test_an_end_lies_exactly_on_a_value_that_many_rows_have(target, loss):
    model, X, y = fitted(target, loss)
    is_low = np.sin(3 * X[:, 0]) + X[:, 1] < 0.9  # a quarter of these or more have the least value
    assert np.mean(model.predict_interval(X[is_low])[:, 0] == y.min()) > 0.9
    for share in (0.5, 0.9):
        assert share - 0.03 < coverage(model, X, y, share) < share + (1 - share) / 2 + 0.02


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_rounding_moves_no_end_off_a_least_price(loss):
    (X, y), floors = wave(1000, noise=0.5), np.array([9.99, 0.3, -7.77, 1234.56, 0.07])
    Y = floors + (y[:, None] - 1).clip(0) * [1, 3, 7, 11, 0.1]
    lows = regressor(loss=loss).fit(X, Y).predict_interval(X[wave(1000, noise=0)[1] < 0.5])[..., 0]
    assert (np.mean(lows == floors, axis=0) > 0.9).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_ends_keep_the_sign_and_are_never_minus_zero(sign):
    X, y = wave(600, noise=0.5)
    ends = regressor().fit(X, sign * np.rint(y).clip(0)).predict_interval(X, 0.999)
    assert (sign * ends).min() == 0
    assert not np.signbit(ends[ends == 0]).any()


def test_a_skewed_target_gets_its_own_quantiles():
    model, X, _ = fitted("skewed", "gamma")
    truth = np.exp((np.sin(3 * X[:, 0]) + X[:, 1])[:, None] + 0.6 * np.array([-1.645, 1.645]))
    assert np.median(np.abs(np.log(model.predict_interval(X) / truth))) < 0.1


def test_intervals_are_nested_at_any_coverage():
    model, X, _ = fitted("normal")
    ends = [model.predict_interval(X[:50], share) for share in (1e-9, 0.3, 0.97, 0.999, 1 - 1e-12)]
    assert (np.diff(ends, axis=0) * [-1, 1] > 0).all()


@pytest.mark.parametrize("share", [0, 1, 90, "0.9", np.nan])
def test_a_coverage_that_is_no_share_is_refused(share):
    model, X, _ = fitted("normal")
    with pytest.raises((TypeError, ValueError), match="coverage"):
        model.predict_interval(X, share)


@pytest.mark.parametrize("odds", [-20, -1.234, 0, 5, 20])
def test_quantiles_between_and_past_the_levels(odds):
    assert at_odds(logistic.ppf(LEVELS), odds) == pytest.approx(odds, abs=1e-9)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([-1, 2, 3], (-np.inf, np.inf)),
        ([1, 2, 3], (0, np.inf)),
        ([-3, -2], (-np.inf, 0)),
        ([1] * 10 + [3] + [5] * 10, (0, np.inf)),
    ],
)
def test_the_possible_range(values, expected):
    assert_allclose(_limits(np.array(values, dtype=float)), expected)


def test_mistyped_targets_do_not_widen_a_medians_interval():
    (X, y), (X_new, y_new) = wave(1000, noise=0.3), wave(2000, seed=1, noise=0.3)
    clean = regressor(loss="absolute_error").fit(X, y)
    model = regressor(loss="absolute_error").fit(X, np.where(np.arange(1000) % 100, y, 1e6))
    assert widths(model, X_new).mean() < 1.3 * widths(clean, X_new).mean()
    assert coverage(model, X_new, y_new) > 0.86


def test_each_output_has_its_own_interval():
    X, y = wave(3000, noise=0.3)
    Y = np.column_stack([y, 1e4 * np.exp(y), np.full(3000, 7.0)])
    model = regressor(n_islands=4).fit(X[:1000], Y[:1000])
    ends = model.predict_interval(X[1000:])
    assert ends.shape == (2000, 3, 2)
    assert_allclose(coverage(model, X[1000:], Y[1000:])[:2], 0.9, atol=0.04)
    assert ends[:, 1].min() >= 0
    assert_array_equal(ends[:, 2], 7)


def test_intervals_are_for_the_rows_that_weigh():
    (X, y), (X_new, y_new) = wave(2000, noise=0.3), wave(2000, seed=1, noise=0.3)
    y[::2] += np.random.default_rng(5).normal(0, 3, 1000)
    model = regressor(n_islands=4).fit(X, y, sample_weight=np.tile([1e-3, 1], 1000))
    assert coverage(model, X_new, y_new) == pytest.approx(0.9, abs=0.04)


def test_noise_that_the_merged_network_has_learned_does_not_narrow_the_intervals():
    shares = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(1200, 20)), rng.normal(size=1200)
        y += np.sin(2 * X[:, 0]) + X[:, 1]
        model = CoevoRBFRegressor(random_state=0).fit(X[:200], y[:200])
        shares.append(coverage(model, X[200:], y[200:]))
    assert 0.87 < np.mean(shares) < 0.93


def test_twenty_rows_still_have_tails():
    models = [regressor().fit(*wave(20, seed, noise=0.5)) for seed in range(1, 13)]
    assert np.mean([coverage(model, *wave(500, noise=0.5), 0.95) for model in models]) > 0.9


def test_intervals_without_validation_rows_are_honest():
    model = regressor(validation_fraction=None, n_neurons=60, n_generations=8)
    new = wave(2000, seed=99, noise=0.3)
    # Each fit is calibrated on only 50 rows.
    assert np.mean([coverage(model.fit(*wave(200, seed, 0.3)), *new) for seed in range(4)]) > 0.83


@pytest.fixture(scope="module")
def shops():
    """Return a model that saw no size from 0.3 to 0.7, and new rows like those it saw."""
    rng = np.random.default_rng(0)
    size = rng.uniform(0, 0.3, 2000) + 0.7 * rng.integers(2, size=2000)
    X = pd.DataFrame({"size": size, "age": rng.random(2000), "town": rng.choice([*"abcd"], 2000)})
    y = rng.normal(4 * size + 2 * X["age"] + X["town"].map({"a": 0, "b": 1, "c": 2, "d": 1}), 0.1)
    return regressor().fit(X[:1000], y[:1000]), X[1000:], y[1000:]


def test_ordinary_rows_get_the_noise_alone(shops):
    model, X, _ = shops
    assert np.quantile(model.predict(X, return_std=True)[1], 0.97) < 0.14


@pytest.mark.parametrize(
    "change",
    [{"size": 1.7}, {"size": 0.5}, {"town": "new"}, {"town": None}, {"age": np.nan}],
    ids=[
        "past the end of the trend",
        "a hole",
        "a new level",
        "a gap in a category",
        "a gap in a number",
    ],
)
def test_a_row_that_leaves_the_data_gets_a_wider_interval(shops, change):
    model, X, _ = shops
    for measure in (widths, lambda model, X: model.predict(X, return_std=True)[1]):
        assert np.median(measure(model, X.assign(**change)) / measure(model, X)) > 1.5


@pytest.mark.parametrize(
    ("change", "variance"), [({"town": "new"}, np.var([0, 1, 2, 1])), ({"age": np.nan}, 2**2 / 12)]
)
def test_an_unknown_cell_adds_the_variance_that_its_column_explains(shops, change, variance):
    model, X, y = shops
    std = model.predict(X.assign(**change), return_std=True)[1]
    assert np.median(std) == pytest.approx(np.sqrt(variance + 0.1**2), rel=0.15)
    assert coverage(model, X.assign(**change), y) > 0.85


def test_an_interval_does_not_vanish_where_the_prediction_passes_a_limit():
    X = np.random.default_rng(0).random((300, 1))
    model = regressor().fit(X, 10 * X[:, 0] + 0.1)
    ((low, high),) = model.predict_interval([[-2.0]])
    assert model.predict([[-2.0]]) < low == 0
    assert high > 1


def test_a_log_link_widens_in_proportion_to_the_targets_variation():
    X, y = wave(400)
    models = (regressor(loss=loss).fit(X, 1000 + y) for loss in ("gamma", "squared_error"))
    found, expected = (model.predict([[9.0, 9, 9]], return_std=True)[1] for model in models)
    assert_allclose(found, expected, rtol=0.25)
    assert y.std() < found < 20 * y.std()
