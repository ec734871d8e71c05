import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_coevo._inspection.importance import total_effects
from sklearn_coevo._learning.drawn import error_gradient
from sklearn_coevo._rbf.genes import Layout
from sklearn_coevo._rbf.kernels import EXPONENT_FLOOR, Kernel, predict, squared_errors
from sklearn_coevo._rbf.network import average
from sklearn_coevo._rbf.rows import Rows, lift
from tests import naive
from tests.builders import arrays, one_by_one, random_networks, random_rows

LAYOUTS = [Layout(3, n_outputs, tilted) for n_outputs in (1, 2) for tilted in (False, True)]
every_layout = pytest.mark.parametrize("layout", [*LAYOUTS, Layout(1, 1, True)], ids=str)
both_precisions = pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.float64, 1e-6), (np.float32, 1e-4)]
)


def problem(layout, dtype=np.float64):
    rng = np.random.default_rng(0)
    return random_networks(layout, 3, 5, rng, dtype), random_rows(layout, 50, rng, dtype)


@every_layout
@both_precisions
def test_activations_outputs_and_errors(layout, dtype, tolerance):
    networks, rows = problem(layout, dtype)
    X, Y, weights = arrays(rows)
    activations = Kernel.of(networks).respond(rows.batch().lifted).activations
    outputs = predict(networks, rows.batch())
    errors = squared_errors(networks, rows.blocks(16), lambda values: values)
    for i, network in enumerate(one_by_one(networks)):
        assert_allclose(activations[i].T, naive.activations(network, X), atol=tolerance)
        assert_allclose(outputs[i].T, naive.outputs(network, X), atol=tolerance)
        expected = naive.squared_error(network, X, Y, weights) / layout.n_outputs
        assert errors[i] == pytest.approx(expected, rel=tolerance)


@every_layout
@both_precisions
@pytest.mark.parametrize("block", [16, 50])
def test_gradient_equals_the_oracles(layout, dtype, tolerance, block):
    networks, rows = problem(layout, dtype)
    gradient, errors = error_gradient(networks, rows.blocks(block))
    for found, error, network in zip(
        one_by_one(gradient), errors, one_by_one(networks), strict=True
    ):
        expected, expected_error = naive.gradient(network, *arrays(rows))
        assert error == pytest.approx(expected_error, rel=tolerance)
        for name in expected:
            assert_allclose(found[name], expected[name], atol=tolerance, err_msg=name)


@every_layout
def test_gradient_equals_finite_differences(layout):
    networks, rows = problem(layout)
    found = one_by_one(error_gradient(networks, rows.blocks(16))[0])[1]
    network = one_by_one(networks)[1]
    for name, values in network.items():
        for place in np.ndindex(values.shape):
            nudge = np.zeros_like(values)
            nudge[place] = 1e-6
            up, down = (
                naive.squared_error(network | {name: values + step}, *arrays(rows)) / 2
                for step in (nudge, -nudge)
            )
            assert found[name][place] == pytest.approx((up - down) / 2e-6, abs=1e-6), name


def test_far_rows_give_no_denormal_numbers():
    networks, rows = problem(LAYOUTS[1], np.float32)
    activations = Kernel.of(networks).respond(lift(rows.features + 1000)).activations
    assert_allclose(activations, np.exp(EXPONENT_FLOOR), rtol=1e-5)
    assert np.square(activations).min() > np.finfo(np.float32).tiny


@every_layout
def test_an_average_of_networks_is_one_network(layout):
    networks, rows = problem(layout)
    merged = average([networks.pick(i) for i in range(len(networks))])
    X = np.tile(rows.features, (60, 1))  # more than one block
    expected = np.mean([naive.outputs(network, X) for network in one_by_one(networks)], axis=0)
    assert_allclose(merged.predict(X), expected, atol=1e-6)


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_total_effects_equal_predicting_with_a_column_exchanged(layout):
    networks, rows = problem(layout)
    X, _, weights = arrays(rows)
    network, source = one_by_one(networks)[0], np.array([2, 0, 2])
    expected = []
    for column in range(3):
        exchanged = np.where(source == column, np.roll(X, 1, axis=0), X)
        squares = (naive.outputs(network, exchanged) - naive.outputs(network, X)) ** 2
        expected.append(np.average(squares.sum(axis=1), weights=weights * np.roll(weights, 1)))
    found = total_effects(average([networks.pick(0)]), X, weights, source, 3)
    assert_allclose(found, expected, rtol=1e-4)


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
