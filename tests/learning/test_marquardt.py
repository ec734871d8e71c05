"""Second-order steps, and the pruning that rests on them."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_coevo._engine.finishing.readable import enough_terms
from sklearn_coevo._engine.tuning import MARQUARDT
from sklearn_coevo._learning.losses import SquaredError
from sklearn_coevo._learning.marquardt import _gauss_newton
from sklearn_coevo._learning.term_path import term_path
from sklearn_coevo._rbf.genes import Layout
from sklearn_coevo._rbf.kernels import Kernel
from sklearn_coevo._rbf.least_squares import Ridge
from tests import naive
from tests.builders import arrays, lines, one_by_one, random_networks, random_rows, training


def exact_problem(layout, n_trend):
    """Return a network of three neurons, and rows whose targets are its outputs."""
    rng = np.random.default_rng(1)
    network = random_networks(layout, 1, 3, rng, n_trend=n_trend)
    rows = random_rows(layout, 150, rng, n_trend=n_trend)
    targets = naive.outputs(one_by_one(network, rows)[0], rows.features)
    return network, replace(rows, targets=targets), rng


def refitted(network, rows, ridge):
    """Give the network its ridge weights. Return its residuals and half its penalised error."""
    X, Y, weights = arrays(rows)
    terms = np.hstack([naive.activations(one_by_one(network)[0], X), lines(rows)])
    solution, bias, error = naive.ridge_fit(terms, Y, weights, np.repeat(ridge[:2], [3, 2]))
    network.weights[0] = solution[:3].T
    return terms @ solution + bias - Y, error / 2


def curvature_and_gradient(network, rows, ridge):
    batch, shapes = rows.batch(), network.values[network.layout.shape, 0]
    response = Kernel.of(network).respond(batch.lifted)
    residuals = refitted(network, rows, ridge)[0].T[None]
    free = np.nonzero(np.ones(shapes.shape))
    return _gauss_newton(network, free, batch, response, residuals, rows.weights, ridge)


LAYOUTS = pytest.mark.parametrize("layout", [Layout(2, 1, False), Layout(2, 2, True)], ids=str)


@LAYOUTS
def test_the_gradient_is_that_of_the_error_with_the_weights_solved_anew(layout):
    (network, rows, rng), ridge = exact_problem(layout, 2), Ridge(0.01, 0.1)
    shapes = network.values[layout.shape, 0]
    shapes += 0.3 * rng.normal(size=shapes.shape)
    found = curvature_and_gradient(network, rows, ridge)[1]
    expected = naive.differences(lambda: refitted(network, rows, ridge)[1], shapes)
    assert_allclose(found, expected.ravel(), atol=1e-9)


@LAYOUTS
def test_at_an_exact_fit_the_curvature_is_the_second_derivative(layout):
    (network, rows, rng), ridge = exact_problem(layout, 2), Ridge(0, 0)
    hessian = curvature_and_gradient(network, rows, ridge)[0]
    for step in 1e-5 * rng.normal(size=(5, len(hessian))):
        moved = network.copy()
        moved.values[layout.shape, 0] += step.reshape(-1, 3)
        assert step @ hessian @ step / 2 == pytest.approx(refitted(moved, rows, ridge)[1], 1e-3, 0)


@LAYOUTS
def test_training_converges_on_exact_targets(layout):
    network, rows, rng = exact_problem(layout, 2)
    network.values += 0.1 * rng.normal(size=network.values.shape)
    before = 2 * refitted(network, rows, Ridge(0, 0))[1]
    for _ in range(3):
        MARQUARDT["solved"].train(network, training(rows, noise=1e-9))
    assert naive.squared_error(one_by_one(network, rows)[0], *arrays(rows)) < 1e-4 * before


def test_training_converges_if_a_step_moves_only_some_of_the_genes():
    network, rows, rng = exact_problem(Layout(2, 1, False), 2)
    network.values += 0.1 * rng.normal(size=network.values.shape)
    before = 2 * refitted(network, rows, Ridge(0, 0))[1]
    readout = replace(MARQUARDT["solved"], most_genes=8, n_steps=40)  # of 12
    readout.train(network, training(rows, noise=1e-9))
    assert naive.squared_error(one_by_one(network, rows)[0], *arrays(rows)) < 1e-2 * before


def test_pruning_takes_the_useless_terms_first():
    network, rows, _ = exact_problem(Layout(2, 1, False), 2)
    network.weights[0, 0], network.coef[0, 0] = [2, 0, -2], [0, 1]
    targets = naive.outputs(one_by_one(network, rows)[0], rows.features)
    lesson = training(replace(rows, targets=targets), noise=1e-9)
    path = list(term_path(network, lesson, MARQUARDT["solved"], most=4))
    assert [one.n_neurons + len(own.trend) for one, own in path] == [4, 3, 2, 1, 0]
    errors = [naive.squared_error(one_by_one(*pair)[0], *arrays(pair[1])) for pair in path]
    assert errors[1] < 1e-8 < errors[2] < errors[3] < errors[4]
    assert errors[4] == pytest.approx(np.cov(targets.T, aweights=rows.weights, ddof=0))


def test_a_term_must_gain_more_than_chance_would():
    weights, luck = np.full(100, 0.01), np.resize([1.0, -1], 100)
    steady, erratic = (np.c_[[5, 1, 0.98]] + np.outer([0, 0, size], luck) for size in (0.01, 0.9))
    assert enough_terms(steady, weights, SquaredError()) == 2
    assert enough_terms(erratic, weights, SquaredError()) == 1
