import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sklearn_coevo._rbf.least_squares import Moments
from sklearn_coevo.credit import (
    CreditStrategy,
    MarginalCredit,
    OrthogonalCredit,
    TopNetworksCredit,
    TrainedNetworks,
    WeightCredit,
)
from tests import naive
from tests.models import regressor, wave


def trained(A=None, F=None, weights=None, ridge=0.0):
    """One network with these activations and targets, which are taken as centred."""

    def measure():
        size = A.shape[1]
        products = (A.T @ A)[None], (A.T @ F)[None]
        return Moments(size, *products, None, None, np.full((1, size), ridge))

    weights = np.zeros((A.shape[1], F.shape[1])) if weights is None else np.array(weights, float)
    return TrainedNetworks(np.ones(1), weights[None], measure, np.random.default_rng(0))


def centred(seed, n_outputs):
    rng = np.random.default_rng(seed)
    A = rng.random((40, 6)) @ rng.random((6, 6)) + rng.random((40, 6))
    F = A @ rng.normal(size=(6, n_outputs)) + rng.normal(size=(40, n_outputs))
    return A - A.mean(axis=0), F - F.mean(axis=0)


def test_orthogonal_credit_by_hand():
    networks = trained(np.array([[1.0, 1], [0, 1]]), np.array([[1.0], [2]]))
    assert_allclose(OrthogonalCredit().contributions(networks), [[-1, 6]])


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_orthogonal_credit_equals_the_svd_form_and_adds_up(n_outputs):
    A, F = centred(0, n_outputs)
    (credit,) = OrthogonalCredit().contributions(trained(A, F))
    assert_allclose(credit, sum(naive.orthogonal_credit(A, f) for f in F.T))
    assert credit.sum() == pytest.approx((F**2).sum() - np.linalg.lstsq(A, F, rcond=None)[1].sum())


def test_twins_share_orthogonal_credit_and_a_dead_neuron_gets_none():
    A, F = centred(1, 1)
    alone = naive.orthogonal_credit(A, F[:, 0])
    more = np.column_stack([A, 1e-3 * A[:, 0], np.zeros(len(A))])
    (credit,) = OrthogonalCredit().contributions(trained(more, F))
    assert_allclose(credit, [alone[0] / 2, *alone[1:], alone[0] / 2, 0], atol=1e-8)


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("ridge", [0.0, 0.5])
def test_marginal_credit_equals_dropping_and_refitting(n_outputs, ridge):
    A, F = centred(2, n_outputs)
    ones = np.ones(len(A))
    full = naive.ridge_fit(A, F, ones, ridge)[2]
    rises = [naive.ridge_fit(np.delete(A, i, axis=1), F, ones, ridge)[2] - full for i in range(6)]
    assert_allclose(MarginalCredit().contributions(trained(A, F, ridge=ridge))[0], rises)


@pytest.mark.parametrize(
    ("weights", "beta", "expected"),
    [
        ([[1], [-3]], 1, [0.5, 1.5]),
        ([[1], [-3]], 2, [0.2, 1.8]),
        ([[1], [-3]], 0, [1, 1]),
        ([[3, 4], [0, -15]], 1, [0.5, 1.5]),
        ([[0], [0]], 1.5, [1, 1]),
        ([[1e5], [1e6]], 1000, [0, 2]),
    ],
)
def test_weight_credit_by_hand(weights, beta, expected):
    assert_allclose(WeightCredit(beta).contributions(trained(weights=weights)), [expected])


MEMBERS = np.array([[0, 1], [0, 2], [1, 1], [0, 3]])
FITNESS = np.array([1.0, 1000, 10, 100])


@pytest.mark.parametrize(
    ("among", "expected"),
    [("holders", [1100, 11, 1000, 100, 0]), ("population", [1100, 0, 1000, 100, 0])],
)
def test_top_networks_by_hand(among, expected):
    credit = TopNetworksCredit(n_networks=2, among=among)
    assert_array_equal(credit.accumulate(MEMBERS, FITNESS, np.ones((4, 2)), 5), expected)


def test_contributions_are_summed_by_the_networks_fitness():
    contributions = np.array([[1.0, 2], [3, 4], [5, 6], [-7, 8]])
    found = CreditStrategy().accumulate(MEMBERS, FITNESS, contributions, 5)
    assert_array_equal(found, [1 + 3000 - 700, 2 + 50 + 60, 4000, 800, 0])


class Correlation(CreditStrategy):
    """A user's strategy, written against the documented protocol alone."""

    def __init__(self, sign=1):
        self.sign = sign

    def contributions(self, networks):
        variances = networks.gram.diagonal(axis1=1, axis2=2) + 1e-12
        noise = 1e-6 * networks.rng.random(variances.shape)
        return self.sign * (np.square(networks.cross).sum(axis=2) / variances + noise)


def test_a_users_strategy_steers_the_run_and_can_be_searched():
    X, y = wave()
    model = regressor(credit_strategy=Correlation(), neuron_population=20).fit(X, y)
    contrary = clone(model).set_params(credit_strategy__sign=-1).fit(X, y)
    assert_array_equal(clone(model).fit(X, y).predict(X), model.predict(X))
    assert model.history_["mean_neuron_fitness"].min() > 0
    assert contrary.history_["mean_neuron_fitness"].max() < 0
    assert not np.allclose(contrary.predict(X), model.predict(X))


class WrongShape(CreditStrategy):
    def contributions(self, networks):
        return networks.fitness


class NotFinite(CreditStrategy):
    def accumulate(self, members, fitness, contributions, size):
        return np.full(size, np.nan)


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (WrongShape(), r"WrongShape.contributions must return .* got shape"),
        (NotFinite(), r"NotFinite.accumulate must return .* got NaN"),
        (TopNetworksCredit(among="all"), "among must be .*'holders'"),
        (TopNetworksCredit(n_networks=0), "n_networks must be"),
        (TopNetworksCredit(n_networks="5"), "n_networks must be"),
        (WeightCredit(beta=-1), "beta must be"),
        (WeightCredit(beta=None), "beta must be"),
        (WeightCredit, "credit_strategy must be .* an instance of"),
    ],
)
def test_a_faulty_strategy_is_named(strategy, message):
    with pytest.raises(ValueError, match=message):
        regressor(credit_strategy=strategy).fit(*wave())
