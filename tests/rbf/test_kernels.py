import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_coevo._explain.importance import total_effects
from sklearn_coevo._learning.drawn import error_gradient
from sklearn_coevo._learning.losses import SquaredError
from sklearn_coevo._rbf.genes import Layout
from sklearn_coevo._rbf.kernels import EXPONENT_FLOOR, Kernel, predict
from sklearn_coevo._rbf.network import network_of
from sklearn_coevo._rbf.rows import Rows, lift
from tests import naive
from tests.builders import LOSSES, arrays, one_by_one, random_networks, random_rows, suited

LAYOUTS = [Layout(3, n_outputs, tilted) for n_outputs in (1, 2) for tilted in (False, True)]
every_layout = pytest.mark.parametrize("layout", [*LAYOUTS, Layout(1, 1, True)], ids=str)
both_precisions = pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-4)]
)


def problem(layout, dtype=np.float64, n_trend=0):
    rng = np.random.default_rng(0)
    networks = random_networks(layout, 3, 5, rng, dtype, n_trend)
    return networks, random_rows(layout, 50, rng, dtype, n_trend)


@every_layout
@both_precisions
@pytest.mark.parametrize("n_trend", [0, 3])
def test_activations_outputs_and_errors(layout, dtype, tolerance, n_trend):
    networks, rows = problem(layout, dtype, n_trend)
    X, Y, weights = arrays(rows)
    activations = Kernel.of(networks).respond(rows.batch().lifted).activations
    outputs = predict(networks, rows.batch())
    errors = SquaredError().errors(networks, rows.blocks(16))
    for i, network in enumerate(one_by_one(networks, rows)):
        assert_allclose(activations[i].T, naive.activations(network, X), rtol=0, atol=tolerance)
        assert_allclose(outputs[i].T, naive.outputs(network, X), rtol=0, atol=tolerance)
        expected = naive.squared_error(network, X, Y, weights) / layout.n_outputs
        assert errors[i] == pytest.approx(expected, rel=tolerance)


@every_layout
@both_precisions
@pytest.mark.parametrize("block", [16, 50])
def test_gradient_equals_the_oracles(layout, dtype, tolerance, block):
    networks, rows = problem(layout, dtype)
    gradient, errors = error_gradient(networks, rows.blocks(block), SquaredError())
    for found, error, network in zip(
        one_by_one(gradient), errors, one_by_one(networks), strict=True
    ):
        expected, expected_error = naive.gradient(network, *arrays(rows))
        assert error == pytest.approx(expected_error / layout.n_outputs, rel=tolerance)
        for name in expected:
            assert_allclose(found[name], expected[name], rtol=0, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("layout", [Layout(2, 1, True), Layout(2, 3, True)], ids=str)
@pytest.mark.parametrize("name", LOSSES)
def test_the_gradient_of_every_loss_equals_finite_differences(layout, name):
    networks, rows = problem(layout, n_trend=2)
    networks.values[layout.widths][0, :, 0] = np.inf  # a feature that one neuron does not use
    loss = LOSSES[name]
    rows = suited(rows, loss)
    X, Y, weights = arrays(rows)

    def total():
        found = np.array([naive.outputs(one, X).T for one in one_by_one(networks, rows)])
        return (loss.loss(found, Y.T) @ weights).sum() * layout.n_outputs / 2

    gradient = error_gradient(networks, rows.blocks(16), loss)[0]
    for part in ("values", "bias", "coef"):
        expected = naive.differences(total, getattr(networks, part))
        # The pinball loss's slope falls short by a millionth divided by the residual.
        tolerance = 3e-4 if hasattr(loss, "quantile") else 1e-7
        assert_allclose(getattr(gradient, part), expected, atol=tolerance, err_msg=part)


def test_far_rows_give_no_denormal_numbers():
    networks, rows = problem(LAYOUTS[1], np.float32)
    activations = Kernel.of(networks).respond(lift(rows.features + 1000)).activations
    assert_allclose(activations, np.exp(EXPONENT_FLOOR), rtol=1e-5)
    assert np.square(activations).min() > np.finfo(np.float32).tiny


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_total_effects_equal_predicting_with_a_column_exchanged(layout):
    networks, rows = problem(layout, n_trend=2)
    X, _, weights = arrays(rows)
    network, source = one_by_one(networks, rows)[0], np.array([2, 0, 2, 0])
    expected = []
    for column in range(3):
        exchanged = np.where(source == column, np.roll(X, 1, axis=0), X)
        squares = (naive.outputs(network, exchanged) - naive.outputs(network, X)) ** 2
        expected.append(np.average(squares.sum(axis=1), weights=weights * np.roll(weights, 1)))
    found = total_effects(network_of(networks.pick(0), rows), X, weights, source, 3)
    assert_allclose(found.sum(axis=1), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(("n_classes", "n_outputs"), [(2, 1), (3, 3)])
def test_blocks_hold_each_selected_row_once_with_its_class_coded(n_classes, n_outputs):
    numbers, index = np.arange(20), np.array([7, 3, 19, 0, 11, 4, 8])
    rows = Rows(numbers[:, None] * 1.0, numbers % n_classes, numbers + 1.0, n_outputs, index)
    blocks = list(rows.blocks(3))
    coded = np.eye(n_classes)[index % n_classes, -n_outputs:]
    weights = (index + 1) / (index + 1).sum()
    assert max(len(block.weights) for block in blocks) == 3
    assert_allclose(np.hstack([block.features[0] for block in blocks]), index)
    assert_allclose(np.hstack([block.targets for block in blocks]).T, coded)
    assert_allclose(np.hstack([block.weights for block in blocks]), weights, rtol=1e-6)
    assert_allclose(rows.mean_targets(), weights @ coded, rtol=1e-6)
