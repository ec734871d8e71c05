"""The parts that make a wide table narrow, each against a plain formula."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

from sklearn_coevo._inputs.reading.containers import dense
from sklearn_coevo._inputs.wide.components import cross_fit_components
from sklearn_coevo._inputs.wide.controls import explained_by
from sklearn_coevo._inputs.wide.copies import hash_rows
from sklearn_coevo._inputs.wide.ridge import _N_FITS, N_PARTS, CrossRidge
from sklearn_coevo._inputs.wide.scaling import learn_scaling, moments
from sklearn_coevo._inputs.wide.singles import choose_singles

CELLS = st.sampled_from([0.0, 0.0, -0.0, 1.0, -3.5, 1e-9, 250.0, 1e308, -1e308, np.nan])
TABLES = arrays(float, st.tuples(st.integers(1, 9), st.integers(1, 5)), elements=CELLS)
quick = settings(max_examples=60, deadline=None, derandomize=True)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@quick
@given(TABLES)
def test_scaling_is_finite_keeps_zeros_and_ignores_the_container(X):
    numbers = np.arange(X.shape[1])
    scaling, scaled = learn_scaling(X, numbers)
    assert np.isfinite(scaled).all()
    assert not scaled[:, : len(scaling.numbers)][X[:, scaling.numbers] == 0].any()
    assert_allclose(learn_scaling(sparse.csr_array(X), numbers)[1].toarray(), scaled, atol=1e-6)
    assert_allclose(scaling.transform(sparse.csr_array(X)).toarray(), scaled, atol=1e-9)


def test_scaling_ignores_units_and_can_be_undone(rng):
    X = np.c_[rng.normal(size=200), rng.lognormal(0, 3, 200), rng.random(200) < 0.1]
    scaling, scaled = learn_scaling(X, np.arange(3))
    moved = learn_scaling(X * [1e6, 1e-4, 7] + [50, 0, 3], np.arange(3))[1]
    assert_allclose(moved - moved.mean(axis=0), scaled - scaled.mean(axis=0), atol=1e-9)
    assert_allclose(scaling.inverse_transform(scaled), X, atol=1e-9)


def test_a_mistyped_value_leaves_room_for_the_others(rng):
    X = rng.normal(size=(1000, 1))
    X[0] = 1e9
    assert learn_scaling(X, np.arange(1))[1][1:].std() > 0.9


@quick
@given(TABLES)
def test_rows_share_a_hash_just_if_they_are_equal(X):
    hashes, cells = hash_rows(X), np.nan_to_num(X, nan=7)
    assert_array_equal(hashes[:, None] == hashes, (cells[:, None] == cells).all(axis=2))
    assert_array_equal(hash_rows(sparse.csr_array(X)), hashes)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("share", [0.02, 0.7])
@pytest.mark.parametrize("stand_in", [-999, 9999, 0])
def test_a_stand_in_is_scaled_as_a_gap_is(rng, container, share, stand_in):
    share = min(share, 0.4) if stand_in == 0 else share  # mostly 0, as a word is, means absent
    X, is_missing = rng.normal(100, 3, (500, 3)), rng.random((500, 3)) < share
    with_gaps = learn_scaling(np.where(is_missing, np.nan, X), np.arange(3))[1]
    found = dense(learn_scaling(container(np.where(is_missing, stand_in, X)), np.arange(3))[1])
    assert_allclose(found - found.mean(axis=0), with_gaps - with_gaps.mean(axis=0), atol=1e-9)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_components_are_scikit_learns(rng, container):
    X = 5 + rng.normal(size=(80, 3)) * [9, 5, 2] @ rng.normal(size=(3, 50))
    axes, values = cross_fit_components(container(X), X.mean(axis=0), np.arange(80) % 4, 10)
    assert_allclose(np.abs(PCA(3).fit(X).components_ @ axes), np.eye(3), atol=1e-8)
    assert_allclose(values, (X - X.mean(axis=0)) @ axes, atol=1e-7)


def test_training_rows_spread_along_the_components_as_new_ones_do(rng):
    X, new = rng.normal(size=(2, 200, 2000))
    axes, values = cross_fit_components(X, X.mean(axis=0), np.arange(200) % 4, 10)
    assert (X @ axes).std() > 3 * (new @ axes).std()
    assert values.std() == pytest.approx((new @ axes).std(), rel=0.1)


def test_amounts_that_spread_out_past_a_jump_are_no_stand_ins(rng):
    X = np.c_[rng.choice([0, 1, 2, 3, 5, 100, 250, 500], 400), rng.normal(10, 3, 400).round(1)]
    X[::5, 1] = rng.normal(1000, 200, 80).round()
    scaling, scaled = learn_scaling(X, np.arange(2))
    assert_allclose(scaling.inverse_transform(scaled), X, atol=1e-9)


def test_controls_take_out_a_real_effect_and_little_noise(rng):
    controls, noise = rng.normal(size=(400, 20)), rng.normal(size=(400, 1))
    effect, weights = 50 * (controls[:, :1] - controls[:, 0].mean()), np.full(400, 1 / 400)
    assert (explained_by(controls, effect + noise, weights) - effect).std() < 0.3
    assert not explained_by(controls, noise, weights, chance=0.001).any()


def cross_ridge(X, weights):
    variances = moments(X, np.full(len(X), 1 / len(X)))[1]
    return CrossRidge(X, variances, weights, np.arange(len(X)) % N_PARTS)


def singles_of(X, y):
    rows = np.arange(len(y))
    return choose_singles(X, rows, y[:, None], np.full(len(y), 1 / len(y)), 1, 64).places


def test_the_steps_converge_to_ridge_regression_for_every_penalty(rng):
    X, weights = rng.normal(3, 1, (60, 8)), rng.uniform(1, 2, (60, 1))
    y, ridge = X[:, 0] + rng.normal(size=60), cross_ridge(X, weights)
    by_fit = ridge._fit_weights
    steps = ridge._paths(X.T @ (by_fit * (y[:, None] - y @ by_fit)), np.ones((1, 1)))
    values, coef = [next(steps) for _ in range(10)][-1]
    centred = X - np.average(X, axis=0, weights=weights[:, 0])
    for k, (penalty,) in enumerate(ridge._penalties):
        fits = np.array([Ridge(penalty).fit(X, y, by_fit[:, f]).coef_ for f in range(_N_FITS)])
        assert_allclose(coef[k], fits[-1], atol=1e-7)
        own = fits[ridge._scoring_fits[:, 0]]
        assert_allclose(values[0, k], (centred * own).sum(axis=1), atol=1e-5)


def test_scores_of_pure_noise_do_not_give_the_target_away(rng):
    X, correlations = rng.normal(size=(200, 2000)), []
    ridge = cross_ridge(X, np.ones((200, 1)))
    for y in rng.normal(size=(10, 200)):
        correlations.append(np.corrcoef(y, ridge.fit(y[:, None], np.inf).values[:, 0])[0, 1])
    assert abs(np.mean(correlations)) < 0.1


def test_singles_are_found_as_lines_squares_and_products(rng):
    X = rng.normal(size=(1500, 150))
    y = X[:, 7] + 0.5 * X[:, 20] ** 2 + X[:, 90] * X[:, 140] + rng.normal(size=1500)
    found = singles_of(X, y)
    assert {7, 20, 90, 140} <= set(found)
    assert len(found) <= 6


def test_a_square_is_found_among_more_columns_than_are_candidates(rng):
    X = rng.normal(4, 1, (600, 2000))
    y = (X[:, 1234] - 4) ** 2 + rng.normal(size=600)
    assert singles_of(X, y)[0] == 1234


def test_a_dominant_curve_does_not_hide_the_other_columns(rng):
    X = rng.normal(size=(600, 2000))
    y = 100 * np.tanh(X[:, 5]) + 2 * X[:, 10:13].sum(axis=1) + rng.normal(size=600)
    assert {5, 10, 11, 12} <= set(singles_of(X, y))
