"""The linear model, against scikit-learn's."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn import linear_model

from sklearn_coevo._engine.tuning import LINEAR
from sklearn_coevo._rbf.rows import Rows
from tests.builders import LOSSES

SLOPES = np.array([0.6, -0.4, 0.3])
CASES = {
    "squared_error": (linear_model.LinearRegression(), lambda rng, z: rng.normal(z, 0.5)),
    "poisson": (linear_model.PoissonRegressor(alpha=0), lambda rng, z: rng.poisson(np.exp(z))),
    "gamma": (linear_model.GammaRegressor(alpha=0), lambda rng, z: rng.gamma(4, np.exp(z) / 4)),
    "absolute_error": (linear_model.QuantileRegressor(alpha=0), lambda rng, z: rng.laplace(z, 0.3)),
}


def fit(X, y, weights, name="squared_error", learner=LINEAR, n_outputs=1):
    rows = Rows(X.astype(np.float32), y, weights, n_outputs, np.arange(len(X)))
    features, rng = np.arange(X.shape[1]), np.random.default_rng(0)
    return learner.fit(rows, features, LOSSES[name], np.inf, rng)


@pytest.mark.parametrize("name", CASES)
def test_on_many_rows_it_is_the_unpenalised_fit(name):
    (peer, draw), rng = CASES[name], np.random.default_rng(0)
    X, weights = rng.normal(size=(600, 3)), rng.uniform(0.1, 2, 600)
    y = draw(rng, X @ SLOPES + 0.2)
    model = fit(X, y[:, None].astype(np.float32), weights, name)
    peer.fit(X, y, sample_weight=weights)
    assert_allclose(model.coef[0], peer.coef_, atol=0.015)
    assert_allclose(model.bias, peer.intercept_, atol=0.015)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_classes_get_the_probabilities_of_logistic_regression(n_classes):
    rng = np.random.default_rng(0)
    X, n_outputs = rng.normal(size=(2000, 3)), 1 if n_classes == 2 else 3
    chances = softmax(X @ rng.normal(size=(3, n_classes)), axis=1)
    y = (rng.random((2000, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    model = fit(X, y, np.ones(2000), "log_loss", n_outputs=n_outputs)
    found = LOSSES["log_loss"].inverse_link(model.coef @ X.T + model.bias[:, None]).T
    expected = linear_model.LogisticRegression().fit(X, y).predict_proba(X)
    assert_allclose(found, expected[:, -n_outputs:], atol=0.02)


def wide(n_rows):
    """Three of forty features matter."""
    rng = np.random.default_rng(0)
    X, coef = rng.normal(size=(n_rows, 40)), np.zeros(40)
    coef[[5, 17, 30]] = 2 * SLOPES
    return X, (X @ coef + 0.5 * rng.normal(size=n_rows))[:, None], coef


def test_needless_slopes_shrink_and_the_steepest_make_the_trend():
    X, y, coef = wide(60)
    model, ridge = fit(X, y, np.ones(60)), linear_model.RidgeCV(np.logspace(-2, 3, 20)).fit(X, y)
    assert np.linalg.norm(model.coef - coef) < 0.8 * np.linalg.norm(ridge.coef_ - coef)
    assert model.trend(3).features.tolist() == [5, 17, 30]


def test_of_too_many_features_it_takes_the_most_correlated_and_of_too_many_rows_all():
    X, y, _ = wide(5000)
    model = fit(X, y, np.ones(5000), learner=replace(LINEAR, max_features=3, sample_rows=300))
    assert model.features.tolist() == [5, 17, 30]
    expected = linear_model.LinearRegression().fit(X[:, model.features], y).coef_
    assert_allclose(model.coef, expected, atol=1e-3)
