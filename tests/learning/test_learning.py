import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_coevo._engine.tuning import READOUTS
from sklearn_coevo._learning.optimisers import Adam, IRpropPlus
from sklearn_coevo._rbf.genes import Layout
from tests import naive
from tests.builders import (
    LOSSES,
    arrays,
    one_by_one,
    random_networks,
    random_rows,
    suited,
    training,
)

SETTINGS = IRpropPlus.FIRST_STEP, IRpropPlus.STEP_RANGE


def test_irprop_by_hand():
    values = np.zeros((1, 2, 1))  # two networks, whose errors part in the third step
    rule, path = IRpropPlus(values), []
    for slope, errors in [(3, [9, 9]), (1, [8, 8]), (-2, [9, 7]), (-2, [5, 5]), (-1, [4, 4])]:
        rule.step(np.full(values.shape, float(slope)), np.array(errors, dtype=float))
        path.append(values.ravel() / IRpropPlus.FIRST_STEP)
    undone, kept = np.transpose(path)
    assert_allclose(undone, [-1, -2.2, -1, -0.4, 0.32])
    assert_allclose(kept, [-1, -2.2, -2.2, -1.6, -0.88])


def test_irprop_equals_the_oracle_up_to_both_limits_of_its_steps():
    rng, values = np.random.default_rng(0), np.zeros((4, 1, 3))
    rule, oracle = IRpropPlus(values), naive.IRpropPlus(values.shape, *SETTINGS)
    expected = values.copy()
    for step in range(100):
        gradient, error = rng.integers(-2, 3, values.shape) * 1.0, rng.random()
        gradient[0], gradient[1] = 1, (-1) ** step
        rule.step(gradient, np.array([error]))
        expected += oracle.move(gradient, error)
        assert_allclose(values, expected, atol=1e-12)
    assert (oracle.steps.min(), oracle.steps.max()) == IRpropPlus.STEP_RANGE


def test_adam_equals_the_published_rule():
    rng, values = np.random.default_rng(0), np.zeros(5)
    rule, expected, mean, square = Adam(values, 0.1, (0.9, 0.99)), np.zeros(5), 0, 0
    for step in range(1, 20):
        gradient = rng.normal(size=5)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        expected -= 0.1 * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.99**step))
        rule.step(gradient)
    assert_allclose(values, expected)


@pytest.mark.parametrize("layout", [Layout(4, 1, False), Layout(2, 3, True)], ids=str)
def test_a_generation_of_the_papers_learning_equals_the_oracles(layout):
    rng = np.random.default_rng(0)
    networks, rows = random_networks(layout, 4, 6, rng), random_rows(layout, 80, rng)
    READOUTS["drawn"].start(networks, training(rows))
    start = one_by_one(networks)
    READOUTS["drawn"].train(networks, training(rows, n_epochs=12))
    expected = naive.learn_generation(start, *arrays(rows), 12, *SETTINGS)
    for found, after, before in zip(one_by_one(networks), expected, start, strict=True):
        for name in after:
            assert_allclose(found[name], after[name], atol=1e-9, err_msg=name)
        assert naive.squared_error(found, *arrays(rows)) < naive.squared_error(
            before, *arrays(rows)
        )


def test_without_learning_the_evolved_weights_stay():
    rng, layout = np.random.default_rng(0), Layout(2, 1, False)
    networks, rows = random_networks(layout, 3, 4, rng), random_rows(layout, 30, rng)
    before = networks.values.copy()
    for stage in (READOUTS["drawn"].start, READOUTS["drawn"].train):
        stage(networks, training(rows, n_epochs=5, moves_neurons=False))
    assert_array_equal(networks.values, before)


@pytest.mark.parametrize("name", LOSSES)
def test_moving_the_neurons_beats_finding_weights_alone(name):
    loss, errors = LOSSES[name], []
    readout = READOUTS["softmax" if name == "log_loss" else "solved"]
    for moves in (False, True):
        rng, layout = np.random.default_rng(0), Layout(2, 1, True)
        networks = random_networks(layout, 3, 5, rng, np.float32)
        rows = suited(random_rows(layout, 400, rng, np.float32), loss)
        readout.train(networks, training(rows, 20, moves_neurons=moves, loss=loss))
        errors.append(loss.errors(networks, [rows.batch()]))
    assert np.all(errors[1] < errors[0])
