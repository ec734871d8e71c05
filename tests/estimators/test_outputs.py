"""Several outputs share their neurons, and a rare or noisy one does not harm the others."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import root_mean_squared_error as rmse

from sklearn_coevo import CoevoRBFRegressor
from tests.models import assert_same_run, regressor, wave


@pytest.mark.parametrize(
    ("loss", "neighbour"),
    [
        ("squared_error", "noisy"),
        ("poisson", "rare"),
        ("gamma", "noisy"),
        ("absolute_error", "noisy"),
        ("quantile", "rare"),
    ],
)
def test_an_output_is_as_good_as_alone(loss, neighbour):
    rng, (X, height) = np.random.default_rng(0), wave(2000, noise=0)
    truth = 400 * np.exp(height / 3)
    y = rng.poisson(truth[:1000])
    other = rng.exponential(size=1000) if neighbour == "noisy" else np.arange(1000) % 250 == 0
    truth += (loss == "quantile") * 0.84 * np.sqrt(truth)
    ratios = []
    for seed in range(3):
        model = CoevoRBFRegressor(loss=loss, quantile=0.8, random_state=seed)
        alone = rmse(truth[1000:], model.fit(X[:1000], y).predict(X[1000:]))
        together = model.fit(X[:1000], np.c_[y, other]).predict(X[1000:])
        ratios.append(rmse(truth[1000:], together[:, 0]) / alone)
        assert together[:, 1].std() < 0.3 * other.std()  # nor is its own noise learned
    assert np.mean(ratios) < 1.3


def test_a_far_segment_is_reached_beside_other_outputs():
    rng = np.random.default_rng(0)
    X = np.c_[rng.random(1000), rng.random(1000) < 0.1]
    y = rng.normal(size=(1000, 6))
    y[:, 0] = np.where(X[:, 1], -300, 1) * (20 + y[:, 0])
    found = regressor(loss="quantile", quantile=0.9).fit(X, y).predict(X)
    assert np.median(found[X[:, 1] == 1, 0]) == pytest.approx(-300 * (20 - 1.28), rel=0.03)


def test_a_constant_output_stays_constant_and_harms_nothing():
    (X, y), (X_new, truth) = wave(400), wave(seed=1, noise=0)
    ratios = []
    for seed in range(4):
        model = regressor(n_neurons=24, random_state=seed)
        alone = rmse(truth, model.fit(X, y).predict(X_new))
        found = model.fit(X, np.c_[y, np.full(400, 7)]).predict(X_new)
        assert_allclose(found[:, 1], 7)
        ratios.append(rmse(truth, found[:, 0]) / alone)
    assert np.mean(ratios) < 1.2


def test_each_outputs_log_link_stops_at_its_own_targets():
    X = np.random.default_rng(0).uniform(0, 2, (300, 1))
    y = np.c_[np.exp(3 * X[:, 0]), np.arange(300) == 0]
    assert regressor(loss="poisson").fit(X, y).predict([[1e3]])[0, 0] < 7.5 * y.max()


def test_a_warm_start_keeps_the_outputs_weights():
    X, y = wave(120)
    y = np.c_[y, np.random.default_rng(0).normal(size=120)]
    in_steps = regressor(warm_start=True, n_generations=1).fit(X, y).set_params(n_generations=3)
    assert_same_run(in_steps.fit(X, y), regressor().fit(X, y), X)
