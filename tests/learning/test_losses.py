from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn import metrics

from sklearn_coevo._learning.losses import Tweedie
from sklearn_coevo._learning.weighted import Weighted
from sklearn_coevo._rbf.genes import Layout
from tests import naive
from tests.builders import LOSSES, arrays, random_rows, suited

every_loss = pytest.mark.parametrize("name", LOSSES)
one_and_several = pytest.mark.parametrize("n_outputs", [1, 3])
# Each takes one target, its outputs and the weights. Every loss is twice a negative log likelihood.
METRICS = {
    "squared_error": metrics.mean_squared_error,
    "absolute_error": metrics.mean_absolute_error,
    "poisson": lambda y, found, **w: metrics.mean_poisson_deviance(y, np.exp(found), **w),
    "gamma": lambda y, found, **w: metrics.mean_gamma_deviance(y, np.exp(found), **w),
    "tweedie": lambda y, found, **w: metrics.mean_tweedie_deviance(
        y, np.exp(found), power=1.5, **w
    ),
    "quantile": lambda y, found, **w: 2 * metrics.mean_pinball_loss(y, found, alpha=0.8, **w),
}


def problem(name, n_outputs):
    rng = np.random.default_rng(0)
    rows = suited(random_rows(Layout(2, n_outputs, False), 30, rng), LOSSES[name])
    if name in ("poisson", "tweedie"):
        rows.targets[:5] = 0
    return LOSSES[name], rows, rng.normal(size=(n_outputs, 30))


@one_and_several
@pytest.mark.parametrize("name", METRICS)
def test_values_equal_scikit_learns_metrics(name, n_outputs):
    loss, rows, outputs = problem(name, n_outputs)
    _, Y, weights = arrays(rows)
    pairs = zip(Y.T, outputs, strict=True)
    expected = np.mean([METRICS[name](*pair, sample_weight=weights) for pair in pairs])
    assert loss.loss(outputs, Y.T) @ weights == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("power", [1.0001, 1.2, 1.8, 1.9999])
def test_the_tweedie_deviance_keeps_its_digits_in_float32(power):
    y, outputs = np.array([0, 0.01, 1, 3, 500]), np.array([0.5, -9, 0.3, -2, 4])
    pairs = zip(y, np.exp(outputs), strict=True)
    expected = [metrics.mean_tweedie_deviance([one], [mean], power=power) for one, mean in pairs]
    found = Tweedie(power=power).by_output(np.float32(outputs), np.float32(y))
    assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.parametrize("name", ["poisson", "tweedie"])
def test_a_row_far_down_a_trend_does_not_outweigh_the_table(name):
    loss, rows, outputs = problem(name, 1)
    rows.targets[:] = np.arange(30)[:, None] % 2 * 2
    loss, outputs[:], outputs[0, 1] = loss.for_rows(rows), 0, -60
    assert loss.inverse_link(outputs)[0, 1] == pytest.approx(2 / 30)
    for found in (loss.by_output, partial(loss.hessian, noise=0.0)):
        by_row = found(outputs, rows.coded_targets())[0]
        assert by_row[1] < by_row.sum() / 2


@one_and_several
def test_the_log_loss_equals_scikit_learns(n_outputs):
    loss, rows, outputs = problem("log_loss", n_outputs)
    chances = expit(outputs[0]) if n_outputs == 1 else softmax(outputs.T, axis=1)
    expected = metrics.log_loss(rows.targets, chances, sample_weight=rows.weights)
    found = loss.loss(outputs, rows.coded_targets()) @ rows.weights
    assert found == pytest.approx(2 * expected / n_outputs, rel=1e-12)


@one_and_several
@every_loss
def test_gradient_equals_finite_differences(name, n_outputs):
    loss, rows, outputs = problem(name, n_outputs)
    targets = rows.coded_targets()
    expected = naive.differences(lambda: loss.loss(outputs, targets).sum(), outputs)
    assert_allclose(loss.gradient(outputs, targets, 0.0), expected * n_outputs / 2, atol=1e-4)


@one_and_several
@every_loss
def test_no_constant_beats_the_constant(name, n_outputs):
    loss, rows, _ = problem(name, n_outputs)
    steps = 0.01 * np.vstack([np.zeros(n_outputs), np.eye(n_outputs), -np.eye(n_outputs)])
    constants = (loss.constant(rows) + steps)[:, :, None].repeat(len(rows), axis=2)
    assert (loss.loss(constants, rows.coded_targets()) @ rows.weights).argmin() == 0


@one_and_several
@every_loss
@pytest.mark.parametrize("start", [-3.0, 3.0])
def test_newton_steps_lead_to_that_constant(name, n_outputs, start):
    loss, rows, outputs = problem(name, n_outputs)
    batch, outputs[:] = rows.batch(), start
    for _ in range(200):
        targets, weights = loss.newton(outputs, batch, 1e-2)
        outputs[:] = np.average(targets, axis=1, weights=weights.ravel())[:, None]
    best = np.broadcast_to(loss.constant(rows)[:, None], outputs.shape)
    found, expected = loss.loss(np.stack([outputs, best]), batch.targets) @ batch.weights
    assert found == pytest.approx(expected, rel=5e-3)


@every_loss
def test_wild_outputs_give_finite_values_in_float32(name):
    loss, outputs = LOSSES[name], np.array([[-1e6, -200, 0, 200, 1e6]], dtype=np.float32)
    targets = np.ones_like(outputs)
    assert np.isfinite(loss.loss(outputs, targets)).all()
    assert np.isfinite(loss.gradient(outputs, targets, 0.1)).all()
    assert (loss.hessian(outputs, targets, 0.1) > 0).all()


@one_and_several
@pytest.mark.parametrize("name", ["squared_error", "poisson", "tweedie", "gamma", "log_loss"])
def test_the_balancing_shift_makes_the_totals_right(name, n_outputs):
    loss, rows, outputs = problem(name, n_outputs)
    targets, outputs = rows.coded_targets(), 3 * outputs - 4
    shift = loss.balancing_shift(outputs, targets, rows.weights)
    totals = loss.inverse_link(outputs + shift[:, None]) @ rows.weights
    assert_allclose(totals, targets @ rows.weights, rtol=1e-5)


@pytest.mark.parametrize("name", METRICS)
def test_a_weighted_loss_is_the_weighted_mean_and_has_its_gradient(name):
    loss, rows, outputs = problem(name, 3)
    targets, weights, scales = rows.coded_targets(), np.c_[[1, 0.1, 0.02]], np.c_[[1, 0.3, 0.05]]
    weighted, scaled = Weighted(loss, weights, scales, *np.ones((2, 3, 1))), outputs * scales
    each = [METRICS[name](*pair) for pair in zip(targets, outputs, strict=True)]
    assert weighted.loss(scaled, targets).mean() == pytest.approx(each @ weights[:, 0] / 3)
    expected = naive.differences(lambda: weighted.loss(scaled, targets).sum(), scaled)
    assert_allclose(weighted.gradient(scaled, targets, 0.0), expected * 3 / 2, atol=1e-4)


def test_the_softmax_link_survives_huge_logits():
    logits = np.random.default_rng(0).normal(size=(2, 3, 4)) * [1, 10, 1e3, 1e30]
    inverse_link = LOSSES["log_loss"].inverse_link
    assert_allclose(inverse_link(logits), softmax(logits, axis=1), atol=1e-12)
    assert_allclose(inverse_link(logits[:, :1]), expit(logits[:, :1]), atol=1e-12)
