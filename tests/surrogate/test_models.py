import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator
from scipy.stats import kendalltau
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_coevo.surrogate._local import LocalModel, _stretch
from sklearn_coevo.surrogate._models import NetworkModel, RidgeModel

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
    assert_allclose(model.minimum(), optimum, atol=1e-4)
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


def test_local_model_is_scipys_cubic_spline():
    X, queries = np.random.default_rng(0).normal(size=(2, 30, 3))
    model = fitted(X, wavy(X))
    assert_allclose(model.predict(X), wavy(X), atol=1e-5)
    spline = RBFInterpolator(model.knots, model.warped, kernel="cubic", degree=2)
    expected = spline(model._whiten(queries) / model.radius)
    assert_allclose(model._basis(queries) @ model.weights, expected, atol=1e-5)


@pytest.mark.parametrize("transform", [np.sqrt, np.square, np.exp])
def test_local_model_ranks_a_transformed_quadratic(transform):
    X, queries = np.random.default_rng(0).normal(size=(2, 40, 4))
    predictions = fitted(X, transform((X**2).sum(axis=1))).predict(queries)
    assert kendalltau(predictions, (queries**2).sum(axis=1)).statistic > 0.95


def test_stretch_follows_the_size_of_the_curvatures():
    rng = np.random.default_rng(0)
    X, axes = rng.normal(size=(30, 3)), np.linalg.qr(rng.normal(size=(3, 3)))[0]
    stretch = _stretch(X, (X @ axes) ** 2 @ [1, -16, 81] + X[:, 0])
    assert_allclose(np.linalg.norm(axes.T @ stretch, axis=1), [1 / 3, 2 / 3, 1], rtol=0.01)
    assert_allclose(_stretch(X, np.ones(30)), np.eye(3))


@pytest.mark.parametrize(("n", "trend"), [(7, "linear"), (13, "axes"), (30, "full")])
def test_local_derivatives_match_finite_differences(n, trend):
    rng = np.random.default_rng(0)
    population = rng.normal(size=(40, 4)) @ rng.normal(size=(4, 4))
    model = fitted(population[:n], wavy(population[:n]), population)
    model.predict(population)
    assert model.trend == trend
    back = np.linalg.inv(model._whiten(model.center + np.eye(4)) / model.radius)
    z = rng.normal(size=4) / 2
    gradient, hessian = model._derivatives(z)
    slopes = central_differences(
        lambda z: model._basis(model.center + z[None] @ back)[0] @ model.weights, z
    )
    assert_allclose(gradient, slopes, atol=1e-6)
    assert_allclose(hessian, central_differences(lambda z: model._derivatives(z)[0], z), atol=1e-6)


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
    assert np.isfinite(model.minimum()).all()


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
