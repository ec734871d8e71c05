import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_coevo._rbf.genes import Layout
from sklearn_coevo._rbf.least_squares import Ridge, measure_moments, select_forward
from tests import naive
from tests.builders import arrays, lines, one_by_one, random_networks, random_rows


def moments_of(networks, rows, *ridge):
    return measure_moments(
        networks, rows.blocks(32), lambda batch: (batch.targets, batch.weights), Ridge(*ridge)
    )


def problem(n_outputs, n_networks, n_neurons, ridge, seed=0):
    rng, layout = np.random.default_rng(seed), Layout(3, n_outputs, True)
    networks, rows = (
        random_networks(layout, n_networks, n_neurons, rng),
        random_rows(layout, 90, rng),
    )
    return networks, rows, moments_of(networks, rows, ridge, 0)


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("ridge", [1e-2, 1e-8])
def test_moments_and_ridge_weights(n_outputs, ridge):
    networks, rows, moments = problem(n_outputs, 2, 6, ridge)
    X, Y, weights = arrays(rows)
    moments.solve_into(networks)
    for i, network in enumerate(one_by_one(networks)):
        A = naive.activations(network, X)
        covariance = np.cov(np.hstack([A, Y]).T, aweights=weights, ddof=0)
        assert_allclose(moments.gram[i], covariance[:6, :6], atol=1e-12)
        assert_allclose(moments.cross[i], covariance[:6, 6:], atol=1e-12)
        expected, bias, _ = naive.ridge_fit(A, Y, weights, ridge)
        assert_allclose(network["weights"], expected, atol=1e-7)
        assert_allclose(network["bias"], bias, atol=1e-7)


def with_trend(n_outputs):
    """Return one network of four neurons and three lines, its rows, terms and penalties."""
    rng, layout = np.random.default_rng(0), Layout(3, n_outputs, True)
    network = random_networks(layout, 1, 4, rng, n_trend=3)
    rows = random_rows(layout, 90, rng, n_trend=3)
    terms = np.hstack([naive.activations(one_by_one(network)[0], rows.features), lines(rows)])
    return network, rows, terms, np.repeat([0.01, 0.3], [4, 3])


@pytest.mark.parametrize("n_outputs", [1, 3, 9])
def test_neurons_and_trend_are_solved_together_each_with_its_own_ridge(n_outputs):
    network, rows, terms, ridge = with_trend(n_outputs)
    moments_of(network, rows, 0.01, 0.3).solve_into(network)
    expected, bias, _ = naive.ridge_fit(terms, *arrays(rows)[1:], ridge)
    assert_allclose(np.hstack([network.weights[0], network.coef[0]]).T, expected, atol=1e-8)
    assert_allclose(network.bias.ravel(), bias, atol=1e-8)


def test_credit_sees_what_neurons_add_to_the_trend():
    network, rows, terms, ridge = with_trend(2)
    moments, (_, Y, weights) = moments_of(network, rows, 0.01, 0.3), arrays(rows)
    expected, _, error = naive.ridge_fit(terms, Y, weights, ridge)
    found = np.linalg.solve(moments.penalised_gram()[0], moments.cross[0])
    assert_allclose(found, expected[:4], atol=1e-8)
    gain = naive.ridge_fit(terms[:, 4:], Y, weights, ridge[4:])[2] - error
    assert (found * moments.cross[0]).sum() == pytest.approx(gain)


def test_the_moments_of_some_terms():
    network, rows, terms, ridge = with_trend(2)
    kept = np.array([1, 0, 1, 1, 0, 1, 1], dtype=bool)
    fewer = random_networks(network.layout, 1, 3, np.random.default_rng(0), n_trend=2)
    moments_of(network, rows, 0.01, 0.3).of_terms(kept).solve_into(fewer)
    expected = naive.ridge_fit(terms[:, kept], *arrays(rows)[1:], ridge[kept])[0]
    assert_allclose(np.hstack([fewer.weights[0], fewer.coef[0]]).T, expected, atol=1e-8)


@pytest.mark.parametrize("ridge", [1e-5, 1e-12])
def test_twin_neurons_fit_as_well_as_one(ridge):
    networks, rows, _ = problem(1, 1, 4, ridge)
    networks.values[:, :, 1] = networks.values[:, :, 0]
    moments_of(networks, rows, ridge, 0).solve_into(networks)
    (network,), (X, Y, weights) = one_by_one(networks), arrays(rows)
    best = naive.ridge_fit(naive.activations(network, X)[:, 1:], Y, weights, 0)[2]
    assert naive.squared_error(network, X, Y, weights) == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("n_kept", [0, 4])
def test_forward_selection_equals_trying_every_candidate(seed, n_outputs, n_kept):
    networks, rows, moments = problem(n_outputs, 1, 16, 1e-3, seed)
    X, Y, weights = arrays(rows)
    A = naive.activations(one_by_one(networks)[0], X)
    kept, candidates = np.split(np.random.default_rng(seed).permutation(16), [n_kept])
    model = list(kept)
    for _ in range(6):
        errors = {
            new: naive.ridge_fit(A[:, [*model, new]], Y, weights, 1e-3)[2]
            for new in candidates
            if new not in model
        }
        model.append(min(errors, key=errors.get))
    found = select_forward(moments.penalised_gram()[0], moments.cross[0], kept, candidates, 6)
    assert list(found) == model[n_kept:]


def test_forward_selection_takes_no_neuron_twice_when_none_helps():
    gram = np.ones((5, 5)) + 1e-12 * np.eye(5)
    found = select_forward(gram, np.zeros((5, 1)), np.array([2]), np.array([0, 1, 3, 4]), 4)
    assert sorted(found) == [0, 1, 3, 4]
