"""The parts that intervals are made of agree with naive formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model

from sklearn_coevo._calibration.intervals.bins import Bins, _edges
from sklearn_coevo._calibration.intervals.drift import _Curves
from sklearn_coevo._calibration.intervals.sample import SortedValues
from sklearn_coevo._calibration.intervals.smoothers import BinMeans, PartRidge
from sklearn_coevo._calibration.intervals.spacing import learn_spacing
from sklearn_coevo._inputs.reading.columns import Number
from sklearn_coevo._learning.losses import SquaredError


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("limits", [(-np.inf, np.inf), (-1, np.inf), (-np.inf, 3)])
def test_the_spacing_increases_and_is_undone(seed, limits):
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(300) < 0.6, rng.choice([-1, 0.1, 3], 300), rng.uniform(-1, 3, 300))
    spacing = learn_spacing(y, rng.random(300), np.array(limits), strength=1)
    predicted, noise = rng.normal(1, 3, 300), rng.lognormal(size=300)
    errors = spacing.errors(y, predicted, noise)
    assert_allclose(spacing.targets(errors, predicted, noise), y, atol=1e-9)
    assert (spacing.errors(y + 1e-6, predicted, noise) > errors).all()
    is_tied = np.isin(y, [-1, 0.1, 3])
    for nudge in (-0.1, 0.1):
        assert_array_equal(spacing.targets(errors + nudge, predicted, noise)[is_tied], y[is_tied])


def test_ridge_leaves_each_part_out():
    rng = np.random.default_rng(0)
    X, signal = rng.normal(size=(60, 4)), rng.normal(size=60)
    weights, parts = rng.random(60), np.arange(60) % 3
    fit, centred = PartRidge(X, 2.0, weights, parts).fit(signal), X - np.average(X, 0, weights)

    def naive(rows):
        model = linear_model.Ridge(2.0, fit_intercept=False)
        return model.fit(centred[rows], signal[rows], weights[rows]).predict(centred)

    assert_allclose(X @ fit.coef + fit.intercept, naive(parts >= 0))
    for part in range(3):
        assert_allclose(fit.left_out[parts == part], naive(parts != part)[parts == part])


def test_bin_means_are_shrunk_as_their_variance_says():
    rng, bins = np.random.default_rng(0), np.arange(20_000) // 4
    signal = rng.normal(0, 0.3, 5000)[bins] + rng.normal(size=20_000)
    fit = BinMeans(bins, 5000, np.ones(20_000), np.arange(20_000) % 4).fit(signal)
    sums = np.bincount(bins, signal)
    assert_allclose(fit.coef, sums / (4 + 1 / 0.3**2), rtol=0.2)
    assert_allclose(fit.left_out, (sums[bins] - signal) / (3 + 1 / 0.3**2), rtol=0.2)


def test_a_bin_that_lies_in_one_part_shows_nothing():
    bins = np.arange(400) % 4
    assert not BinMeans(bins, 4, np.ones(400), bins).fit(bins - 1.5).coef.any()


def test_a_new_value_falls_below_the_ith_of_n_with_chance_i_over_n_plus_1():
    values = np.random.default_rng(0).normal(size=19)
    found = SortedValues(values).quantiles(np.ones(19), np.arange(1, 20) / 20)
    assert_allclose(found, np.sort(values))


def test_few_values_a_spike_and_gaps_have_bins_of_their_own():
    few = np.repeat([0, 1, 2, 7, np.nan], [900, 2, 50, 1, 5])
    assert len(set(Bins(0, _edges(few, Number())).of(few[:, None]))) == 5
    spiked = np.r_[np.zeros(500), np.arange(1, 500)]
    assert Bins(0, _edges(spiked, Number())).of(spiked[:, None]).tolist().count(0) == 500
    assert _edges(np.full(3, np.nan), Number()).tolist() == [np.inf]


def test_the_backtest_of_a_line_and_of_a_parabola():
    steps = np.array([0, 1, 2.5, 3, 5])
    outputs = np.array([3 * steps, steps**2])[None, :, :, None]
    amounts = np.tile([1.0, 1, 1, 2, 4], (1, 2, 1))
    curves = _Curves(steps, outputs, outputs, np.full(outputs.shape, 2.0), amounts, SquaredError())
    # The line through the parabola's points at 0 and s is off by e * (e - s) at e. The first error
    # is doubled, since the amount doubles from there to the forecast.
    expected = np.mean(np.square([2 * 3 * (3 - 1), 5 * (5 - 2.5)])) / 2**2
    found = curves.line_error(np.array([1, 2]), np.array([3, 4]), forecast=4)
    assert_allclose(found, [[0, expected]], atol=1e-12)
