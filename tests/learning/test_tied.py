"""Tied networks, against a Gaussian process that is written out in full."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.stats import multivariate_normal

from sklearn_coevo._engine.tuning import TIED
from sklearn_coevo._learning.tied import neg_log_marginal_likelihood
from sklearn_coevo._rbf.genes import Layout
from tests import naive
from tests.builders import arrays, lines, one_by_one, random_networks, random_rows, training


def objective_at(rows, point):
    """`point` holds the logarithms of three widths, the noise and the trend's variance."""
    batch = rows.batch()
    return neg_log_marginal_likelihood(batch, batch.targets, point[:3], *np.exp(point[3:]))


def naive_objective(rows, point):
    (X, Y, weights), (noise, trend) = arrays(rows), np.exp(point[3:])
    covariance = naive.process_covariance(X[:, :3], X[:, :3], np.exp(point[:3]))
    covariance += 1 + trend * lines(rows) @ lines(rows).T + np.diag(noise / weights / len(X))

    def at_signal(logarithm):
        normal = multivariate_normal(cov=np.exp(logarithm) * covariance)
        return -np.mean(normal.logpdf((Y - weights @ Y).T))

    return minimize_scalar(at_signal).fun


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("n_trend", [0, 2])
def test_the_objective_is_the_marginal_likelihood_up_to_a_constant(n_outputs, n_trend):
    rng = np.random.default_rng(0)
    rows = random_rows(Layout(3, n_outputs, False), 32, rng, n_trend=n_trend)
    points = rng.normal([0, 0, 0, -3, -1], 0.7, (4, 5))
    gaps = [objective_at(rows, point)[0] - naive_objective(rows, point) for point in points]
    assert_allclose(gaps, gaps[0], rtol=0, atol=1e-8)
    point = points[0]
    expected = naive.differences(lambda: objective_at(rows, point)[0], point)
    assert_allclose(objective_at(rows, point)[1], expected, atol=1e-6)


def test_training_shares_the_widths_lets_a_needless_feature_go_and_moves_no_centre():
    rng, layout = np.random.default_rng(0), Layout(3, 1, False)
    network, rows = random_networks(layout, 1, 80, rng), random_rows(layout, 128, rng)
    rows.targets[:, 0] = np.sin(rows.features[:, 0]) * np.cos(rows.features[:, 1])
    centers = network.values[layout.centers].copy()
    TIED.train(network, training(rows))
    (found,) = one_by_one(network)
    assert (network.values[layout.centers] == centers).all()
    assert not np.ptp(found["log_widths"], axis=0).any()
    assert found["log_widths"][0, 2] > 2 + found["log_widths"][0, :2].max()
    assert naive.squared_error(found, *arrays(rows)) < 1e-4
