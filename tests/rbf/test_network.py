"""The fitted predictor, to the precision of float64."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_coevo import RBFNetwork
from sklearn_coevo._rbf.genes import Layout
from sklearn_coevo._rbf.network import add_up, linear_network, network_of, rescale
from tests import naive
from tests.builders import one_by_one, random_networks, random_rows

TIGHT = {"rtol": 0, "atol": 1e-12}


@pytest.fixture(params=[Layout(3, 1, False), Layout(3, 2, True), Layout(1, 1, True)], ids=str)
def case(request):
    """Three predictors, the same for the oracle, and rows. Some neurons are upright or sparse."""
    layout, rng = request.param, np.random.default_rng(0)
    networks = random_networks(layout, 3, 5, rng, n_trend=3)
    networks.values[layout.tilts, :, ::2] = 0
    networks.values[layout.widths][0, :, 2] = np.inf
    rows = random_rows(layout, 20, rng, n_trend=3)
    predictors = [network_of(networks.pick(i), rows) for i in range(3)]
    return predictors, one_by_one(networks, rows), rows.features


def test_activations_and_outputs(case):
    for predictor, plain in zip(*case[:2], strict=True):
        assert_allclose(predictor.activations(case[2]), naive.activations(plain, case[2]), **TIGHT)
        assert_allclose(predictor.predict(case[2]), naive.outputs(plain, case[2]), **TIGHT)


def test_a_blend_of_networks_and_a_linear_model_is_one_network(case):
    predictors, plain, X = case
    X = np.tile(X, (300, 1))  # more than one block
    line = linear_network(plain[0]["slopes"], plain[0]["bias"], predictors[0].centers.shape[1])
    parts = [rescale(one, k + 1, 0.5) for k, one in enumerate(predictors)]
    expected = sum((k + 1) * naive.outputs(one, X) + 0.5 for k, one in enumerate(plain))
    expected += X @ plain[0]["slopes"] + plain[0]["bias"]
    assert_allclose(add_up([*parts, line]).predict(X), expected, **TIGHT)


def test_the_gradient_equals_finite_differences(case):
    predictors, plain, X = case
    expected = [
        sum(naive.outputs(one, X + step) - naive.outputs(one, X - step) for one in plain) / 2e-6
        for step in 1e-6 * np.eye(X.shape[1])
    ]
    found = add_up(predictors).gradient(np.tile(X, (300, 1)))
    assert_allclose(found, np.tile(np.stack(expected, axis=2), (300, 1, 1)), atol=1e-8)


def test_a_network_without_neurons_is_its_linear_part():
    network, X = linear_network(np.array([[2.0], [-1], [5]]), np.ones(1), 2), np.eye(3)
    assert_allclose(network.predict(X), [[3], [0], [6]])
    assert_allclose(network.gradient(X), [[[2, -1, 5]]] * 3)
    assert network.activations(X).shape == (3, 0)


def test_large_weights_that_cancel_leave_the_output_smooth():
    # Two wide neurons whose difference is x, up to a part in 10**9.
    centers, widths = np.array([[0.5], [-0.5]]), np.full((2, 1), 1e5)
    network = RBFNetwork(
        centers, widths, 0 * centers, 2e10 * centers, np.zeros(1), np.zeros((1, 1))
    )
    X = np.linspace(-1, 1, 50)[:, None]
    assert_allclose(network.predict(X), X, atol=1e-9)
    assert_allclose(replace(network, bias=np.ones(1)).predict(X), X + 1, atol=1e-9)
