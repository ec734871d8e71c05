import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import kendalltau, multivariate_normal
from sklearn.gaussian_process.kernels import DotProduct, Matern
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_coevo.surrogate import _process
from sklearn_coevo.surrogate._local import LocalModel
from sklearn_coevo.surrogate._models import NetworkModel, RidgeModel
from sklearn_coevo.surrogate._process import Covariance, Points
from sklearn_coevo.surrogate._values import is_error_code, least_penalty, warps

seeded = settings(derandomize=True, database=None, max_examples=20, deadline=None)


def fitted(X, y, population=None):
    model = LocalModel(0)
    model.focus(X if population is None else population)
    model.learn(X, y)
    return model


def wavy(X):
    return np.sin(X).sum(axis=1) + X[:, 0] * X[:, -1]


def central_differences(function, x, step=1e-5):
    return np.array([function(x + h) - function(x - h) for h in step * np.eye(len(x))]) / (2 * step)


@seeded
@given(seed=st.integers(0, 999), d=st.integers(1, 6))
def test_local_model_finds_any_quadratic_and_its_minimum(seed, d):
    rng = np.random.default_rng(seed)
    mixing, optimum = rng.normal(size=(d, d)) + 3 * np.eye(d), rng.normal(size=d)
    X, queries = rng.normal(size=(2, 60, d))
    y, expected = ((((rows - optimum) @ mixing) ** 2).sum(axis=1) for rows in (X, queries))
    model = fitted(X, y)
    assert_allclose(model.minimum(np.ones(d, dtype=bool)), optimum, atol=1e-4)
    inside = (y.min() < expected) & (expected < y.max())
    assert_allclose(model.predict(queries)[inside], expected[inside], rtol=1e-4)


@seeded
@given(seed=st.integers(0, 999), units=st.lists(st.integers(-9, 9), min_size=4, max_size=4))
def test_local_model_ignores_units_and_offsets(seed, units):
    X, queries = np.random.default_rng(seed).normal(size=(2, 30, 3))
    scales, unit = 10.0 ** np.array(units[:3]), 10.0 ** units[3]
    moved = fitted((X + 50) * scales, (wavy(X) + 50) * unit)
    assert_allclose(
        moved.predict((queries + 50) * scales) / unit - 50,
        fitted(X, wavy(X)).predict(queries),
        atol=1e-5,
    )


SETTINGS = np.array([0.5, -0.5, 0.2, -1, -1, -0.1, -0.3])


def naive_covariance(settings, z, u):
    linear, quadratic, axes, bowl, _, length, growth = 10**settings
    lengths = (z**2).sum(axis=1, keepdims=True)
    envelope = (1 + lengths) ** growth
    return (
        linear * DotProduct(1)(z)
        + quadratic * (DotProduct(0) ** 2)(z)
        + axes * DotProduct(0)(u**2)
        + bowl * DotProduct(0)(lengths)
        + envelope * Matern(length * 5**0.5, nu=2.5)(z) * envelope.T
    )


def test_process_matches_the_textbook_formulas(monkeypatch):
    monkeypatch.setattr(_process, "_PRICE_OF_NOISE", 0)
    monkeypatch.setattr(_process, "_PRIOR_WIDTH", np.inf)
    z, u = np.random.default_rng(0).normal(size=(2, 20, 3))
    y, points = wavy(z), Points(z, u)
    fit = _process.condition(Covariance(points, points), SETTINGS, y[:, None], np.zeros((20, 1)), 8)

    def covariance(settings):
        return naive_covariance(settings, z, u) + 10 ** settings[4] * np.eye(20)

    def loss(settings, variance=fit.variance):
        K = variance * covariance(settings)
        log_density = multivariate_normal.logpdf
        return log_density(y[:12], cov=K[:12, :12]) - log_density(y, cov=K)

    assert_allclose(fit.weights, np.linalg.solve(covariance(SETTINGS), y), atol=1e-7)
    assert_allclose(fit.gradient, central_differences(loss, SETTINGS), atol=1e-6)
    assert loss(SETTINGS) < min(loss(SETTINGS, fit.variance * factor) for factor in (0.99, 1.01))


def test_process_survives_twins_far_from_the_centre():
    z = np.random.default_rng(0).normal(size=(30, 3))
    z[:15] += 1e5
    settings, points = np.array([-2, -4, -4, -4, -11, -0.7, 0.3]), Points(z, z)
    fit = _process.condition(Covariance(points, points), settings, z[:, :1], np.zeros((30, 1)), 15)
    assert np.isfinite(fit.weights).all()


@pytest.mark.parametrize("transform", [np.sqrt, np.square, np.exp])
def test_local_model_ranks_a_transformed_quadratic(transform):
    X, queries = np.random.default_rng(0).normal(size=(2, 40, 4))
    predictions = fitted(X, transform((X**2).sum(axis=1))).predict(queries)
    assert kendalltau(predictions, (queries**2).sum(axis=1)).statistic > 0.95


def test_metric_is_stretched_by_the_size_of_the_curvatures():
    rng = np.random.default_rng(0)
    X, axes = rng.normal(size=(60, 3)), np.linalg.qr(rng.normal(size=(3, 3)))[0]
    X = np.linalg.qr(X - X.mean(axis=0))[0]  # a round population
    model = fitted(X, (X @ axes) ** 2 @ [1, -16, 81] + X[:, 0])
    model.predict(X)
    model.focus(X)
    lengths = np.linalg.norm(axes.T @ model.rotation, axis=1)
    assert_allclose(lengths, [1 / 3, 2 / 3, 1], rtol=0.01)


def test_derivatives_match_finite_differences():
    rng = np.random.default_rng(0)
    z, mixing, weights = rng.normal(size=(15, 4)), rng.normal(size=(4, 4)), rng.normal(size=15)
    start, basis = rng.normal(size=4), np.linalg.qr(rng.normal(size=(4, 3)))[0].T

    def prediction(step):
        rows = np.vstack([start + step @ basis, z])
        return naive_covariance(SETTINGS, rows, rows @ mixing)[0, 1:] @ weights

    def derivatives(step):
        knots, point, rows = (Points(a, a @ mixing) for a in (z, start + step @ basis, basis))
        return _process.derivatives(SETTINGS, knots, weights, point, rows)

    gradient, hessian = derivatives(np.zeros(3))
    assert_allclose(gradient, central_differences(prediction, np.zeros(3)), rtol=1e-6)
    expected = central_differences(lambda step: derivatives(step)[0], np.zeros(3))
    assert_allclose(hessian, expected, rtol=1e-6)


def test_local_model_smooths_noise():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(150, 3)), rng.normal(size=150)
    clean = (X**2).sum(axis=1)
    model = fitted(X, clean + noise)
    for _ in range(10):
        model.focus(X)
        predictions = model.predict(X)
    assert np.std(predictions - clean) < 0.4 * np.std(noise)


def test_local_model_expects_failures_past_a_constraint():
    X, queries = np.random.default_rng(0).normal(size=(2, 60, 3))
    model = fitted(X[X[:, 0] > 0], X[X[:, 0] > 0, 0], X)  # the values fall towards the failures
    model.learn_failures(X[X[:, 0] <= 0])
    favourites = queries[np.argsort(model.predict(queries))[:20]]
    assert np.mean(favourites[:, 0] > 0) >= 0.9  # by the values alone, none would be


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2, 3, 1e6, 1e6, 1e6, 1e6], 1e6),
        ([1, 2, 3, 4, 1e6, 1e12], 1e6),
        ([1, 2, 3, 1001, 1002, 1003, 1004, 1005], 1001),
        ([1e-9, 2e-9, 3e-9, 1, 2, 3, 4, 5], np.inf),
        (10.0 ** np.arange(12), np.inf),
        ([1, 1e6], np.inf),
    ],
)
def test_penalties_by_hand(values, expected):
    assert least_penalty(np.array(values, dtype=float)) == expected


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([0.5, 1.5, 1e3, 2000.5], [1e3]),
        ([0, 0.5, 1.5], []),
        ([1, 5, 5, 5, 9], [5, 5, 5]),
        ([1, 1, 1, 5, 9], []),
        ([1, 2, 2, 3, 3, 3, 4, 4], []),
    ],
)
def test_error_codes_by_hand(values, codes):
    assert np.array(values)[is_error_code(np.array(values))].tolist() == codes


def test_warps_come_with_their_slopes():
    values = np.append(np.arange(20.0), 19 + 1e-6)
    warped, log_slopes = warps(values)  # in units of the first decile of the gaps, which is 3
    assert_allclose((warped[-1] - warped[-2]) / 1e-6 * 3, np.exp(log_slopes[-1]), rtol=1e-4)


@pytest.mark.parametrize(
    "X",
    [
        np.ones((1, 3)),
        np.ones((9, 3)),
        np.eye(4, 50),
        np.outer(np.arange(20.0), [1, 2, 0]),
        np.random.default_rng(0).integers(2, size=(60, 4)).astype(float),
    ],
    ids=["one row", "twins", "wide", "collinear", "bits"],
)
@pytest.mark.parametrize("slope", [0, 1])
def test_local_model_on_degenerate_rows(X, slope):
    y = 3 + slope * X[:, 0]
    model = fitted(X, y)
    assert_allclose(model.predict(X), y, atol=1e-4)
    assert np.isfinite(model.predict(X + 1)).all()
    assert np.isfinite(model.minimum(np.ones(X.shape[1], dtype=bool))).all()


def test_ridge_model_is_scikit_learns():
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(2, 25, 6)) * np.arange(1, 7)
    y = X[:, 0] + rng.normal(size=25)
    model = RidgeModel(0)
    model.learn(X, y)
    reference = make_pipeline(StandardScaler(), RidgeCV(RidgeModel.penalties)).fit(X, y)
    assert_allclose(model.predict(queries), reference.predict(queries))


def test_network_gradient_matches_finite_differences():
    X = np.random.default_rng(0).normal(size=(9, 2))
    model, target = NetworkModel(0), wavy(X)
    model.learn(X, target)
    inputs = model._inputs(X)
    gradient = model._gradient(inputs, target)

    def loss(weights):
        model.weights = weights
        return np.mean((model._forward(inputs)[0] - target) ** 2) / 2

    assert_allclose(gradient, central_differences(loss, model.weights), atol=1e-8)
