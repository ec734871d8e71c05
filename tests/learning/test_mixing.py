import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

from sklearn_coevo._learning.mixing import mix
from sklearn_coevo._rbf.genes import Layout
from tests.builders import LOSSES, random_rows, suited


def rivals(name, n_outputs):
    """Return two models' outputs with errors of their own, and the other arguments of `mix`."""
    rng, loss = np.random.default_rng(0), LOSSES[name]
    rows = random_rows(Layout(2, n_outputs, False), 300, rng)
    outputs = rows.targets.T + rng.normal(size=(2, n_outputs, 300)) * [[[0.4]], [[0.7]]]
    rows = suited(rows, loss)
    return outputs, rows.coded_targets(), rows.weights, loss.constant(rows), loss


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("name", LOSSES)
def test_the_shares_are_the_best_on_a_grid(name, n_outputs):
    outputs, targets, weights, constant, loss = arguments = rivals(name, n_outputs)

    def error(share):
        departure = share * outputs[0] + (1 - share) * outputs[1] - constant[:, None]

        def at_scale(scale):
            return loss.loss(constant[:, None] + scale * departure, targets) @ weights

        if name == "log_loss":
            return minimize_scalar(at_scale, bounds=(0.2, 4.4)).fun
        return at_scale(1)

    best, shares = min(np.linspace(0, 1, 51), key=error), mix(*arguments, evenness=0)
    assert 0.5 < best < 1
    assert_allclose(shares, [best, 1 - best], atol=0.03)


def test_the_prior_draws_the_shares_together():
    firsts = [mix(*rivals("squared_error", 1), evenness)[0] for evenness in (0, 1, 100)]
    assert firsts[0] > firsts[1] + 0.05 > firsts[2] + 0.1
    assert firsts[2] == pytest.approx(0.5, abs=0.01)


def test_an_exact_model_takes_all_and_equal_ones_share_alike():
    outputs, targets, *rest = rivals("squared_error", 1)
    assert mix(np.stack([*outputs, targets]), targets, *rest, 0.02)[2] > 0.999
    assert_allclose(mix(np.stack([targets] * 4), targets, *rest, 0.02), 0.25)
