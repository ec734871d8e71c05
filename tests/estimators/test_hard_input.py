"""Input that has broken other estimators. None of it may cause a warning."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.metrics import r2_score

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor
from tests.models import KINDS, bands, classifier, raw_output, regressor, wave

pytestmark = pytest.mark.filterwarnings("error")
few = settings(max_examples=10, derandomize=True, deadline=None, database=None)
kinds = st.sampled_from(list(KINDS.values()))
seeds = st.integers(0, 2**31)
STEADY = {"n_neurons": 16, "n_epochs": 15}


def powers(limit):
    return st.integers(-limit, limit).map(lambda power: 1.7 * 10.0**power)


@cache
def score(make, data, change=lambda X: X):
    (X, y), (X_new, y_new) = data(300), data(1000, seed=1)
    return make(**STEADY).fit(change(X), y).score(change(X_new), y_new)


@few
@given(kinds, seeds, powers(300))
def test_order_of_rows_and_scale_of_weights_change_no_bit(kind, seed, scale):
    (make, data), rng = kind, np.random.default_rng(seed)
    (X, y), weights, order = data(80), rng.integers(0, 5, 80), rng.permutation(80)
    X[:, 0] = X[:, 0].round()
    expected = raw_output(make().fit(X, y, weights), X)
    found = raw_output(make().fit(X[order], y[order], scale * weights[order]), X)
    assert_array_equal(found, expected)


@few
@given(kinds, st.tuples(powers(290), powers(290), powers(290)), st.sampled_from([0, 1e3, -1e9]))
def test_any_scale_and_offset_of_the_features(kind, scales, offset):
    found = score(*kind, lambda X: (X + offset) * scales)
    assert found == pytest.approx(score(*kind), abs=0.02)


@few
@given(kinds, st.tuples(powers(30), powers(30), powers(30)), st.sampled_from([0, 1e4]))
def test_any_scale_and_offset_in_float32(kind, scales, offset):
    found = score(*kind, lambda X: ((X + offset) * scales).astype(np.float32))
    assert found == pytest.approx(score(*kind), abs=0.02)


@few
@given(
    st.tuples(powers(290), st.sampled_from([0, -1e9]), st.just(np.float64))
    | st.tuples(powers(30), st.sampled_from([0, 1e4]), st.just(np.float32))
)
def test_any_scale_and_offset_of_the_target(change):
    scale, offset, dtype = change
    (X, y), (X_new, y_new) = wave(300), wave(1000, seed=1)
    model = regressor(**STEADY).fit(X, ((y + offset) * scale).astype(dtype))
    mean, std = model.predict(X_new, return_std=True)
    assert r2_score(y_new, mean / scale - offset) == pytest.approx(score(regressor, wave), abs=0.01)
    assert 0.05 < np.median(std) / scale < 0.3


@few
@given(kinds, st.lists(st.integers(0, 5), max_size=6))
def test_constant_and_duplicated_columns_change_no_bit(kind, extra):
    make, data = kind
    X, y = data(80)
    wider = np.hstack([X, np.tile([0, 1e30, np.nan], (80, 1))])[:, [0, 1, 2, *extra]]
    assert_array_equal(raw_output(make().fit(wider, y), wider), raw_output(make().fit(X, y), X))


@pytest.mark.parametrize("wild", [1e3, -1e30, np.finfo(float).max])
def test_a_few_wild_values(kind, wild):
    def spoil(X):
        X = X.copy()
        X[[3, 50, 77, 120], [0, 0, 1, 2]] = wild, -wild, wild, wild
        return X

    assert score(*kind, spoil) > score(*kind) - 0.03


def test_the_memory_layout_changes_nothing(kind, tmp_path):
    X, y = kind.data(80)
    weights = np.linspace(1, 2, 80)
    expected = raw_output(kind.model().fit(X, y, weights), X)
    for array in (X, y, weights):
        array.setflags(write=False)
    np.save(tmp_path / "X.npy", X)
    mapped, strided = np.load(tmp_path / "X.npy", mmap_mode="r"), X.repeat(2, axis=1)[:, ::2]
    for same in (X, mapped, strided, np.asfortranarray(X), X.astype(">f8")):
        assert_allclose(raw_output(kind.model().fit(same, y, weights), same), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("cls", "data"),
    [
        (CoevoRBFRegressor, wave),
        (CoevoRBFClassifier, bands),
    ],
)
def test_a_hundred_irrelevant_features_on_the_defaults(cls, data):
    def bury(X):
        return np.hstack([X, np.random.default_rng(len(X)).normal(size=(len(X), 100))])

    (X, y), (X_new, y_new) = data(800), data(2000, seed=1)
    plain = cls(random_state=0).fit(X, y).score(X_new, y_new)
    assert cls(random_state=0).fit(bury(X), y).score(bury(X_new), y_new) > plain - 0.05


@pytest.mark.parametrize("value", [0.0, -3.5, 1e300])
def test_a_constant_target(value):
    X, _ = wave(60)
    model = CoevoRBFRegressor(random_state=0).fit(X, np.full(60, value))
    assert_array_equal(model.predict(10 * X, return_std=True), [[value] * 60, [0] * 60])
    assert not model.feature_importances_.any()


def test_without_a_usable_feature_the_model_gives_the_mean():
    X, y = np.ones((40, 2)), np.arange(40) % 4 == 0
    assert_allclose(CoevoRBFRegressor(random_state=0).fit(X, y).predict(X + 1), 0.25, atol=1e-3)
    model = CoevoRBFClassifier(random_state=0).fit(X, y)
    assert_allclose(model.predict_proba(X + 1)[:, 1], 0.25, atol=0.03)


def test_one_class_is_refused():
    X, y = bands(40)
    with pytest.raises(ValueError, match="two classes"):
        classifier().fit(X, 0 * y)


@pytest.mark.parametrize("readout", ["auto", "solved", "drawn"])
@pytest.mark.parametrize("case", ["one row", "zero weight", "zero class_weight"])
def test_a_class_that_is_hardly_there(case, readout):
    X, y = bands(300)
    count = 1 if case == "one row" else 30
    y[:count] = 2
    class_weight = {2: 0} if case == "zero class_weight" else None
    model = classifier(**STEADY, readout=readout, class_weight=class_weight)
    model.fit(X, y, y != 2 if case == "zero weight" else None)
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.score(*bands(seed=1)) > 0.8
    assert model.predict_proba(X)[count:, 2].mean() < 0.05


def test_one_positive_in_500():
    X, y = wave(500)
    y = y == y.max()
    chances = CoevoRBFClassifier(random_state=0).fit(X, y).predict_proba(X)[:, 1]
    assert 0.0002 < chances.mean() < 0.01
    assert chances[y] > np.quantile(chances, 0.9)


@pytest.mark.parametrize("cls", [CoevoRBFRegressor, CoevoRBFClassifier])
def test_two_rows(cls):
    model = cls(random_state=0).fit([[0.0, 5], [1, 5]], [0, 1])
    first, second = model.predict([[0.0, 5], [1, 5]])
    assert -0.1 < first < 0.45 < 0.55 < second < 1.1


def test_one_row():
    assert_array_equal(CoevoRBFRegressor().fit([[1.0, 2]], [3.0]).predict([[0.0, 0]]), [3])


@pytest.mark.parametrize("cls", [CoevoRBFRegressor, CoevoRBFClassifier])
def test_more_features_than_rows(cls):
    rng = np.random.default_rng(0)
    y = np.arange(240) % 2
    X = rng.normal(size=(240, 300)) + np.outer(y, rng.normal(0, 0.6, 300))
    model = cls(random_state=0).fit(X[:40], y[:40])
    assert np.mean((model.predict(X[40:]) > 0.5) == y[40:]) > 0.9


@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_infinity_is_refused_wherever_it_is(kind, value):
    X, y = kind.data(40)
    model, spike = kind.model().fit(X, y), np.where(np.arange(40) == 7, value, 1)
    with pytest.raises(ValueError, match=r"Column 0 of X.*infinit"):
        model.predict(X * spike[:, None])
    with pytest.raises(ValueError, match=r"\by\b.*infinit"):
        model.fit(X, y + spike)
    with pytest.raises(ValueError, match=r"sample_weight.*infinit"):
        model.fit(X, y, spike)


@pytest.mark.parametrize("preprocessing", ["robust", "standard"])
def test_a_query_far_outside_the_data_stays_near_the_targets_range(kind, preprocessing):
    X, y = kind.data()
    model = kind.model(preprocessing=preprocessing).fit(X, y)
    far = np.vstack([distance * X[:20] for distance in (1e2, 1e20, 1e307)])
    if is_classifier(model):
        assert_allclose(model.predict_proba(far).sum(axis=1), 1)
    else:
        assert np.abs(model.predict(far) - y.mean()).max() < 2 * np.ptp(y)


def test_weights_that_span_the_whole_range_of_floats(kind):
    X, y = kind.data(300)
    weights = np.where(np.arange(300) % 3, 1e300, 1e-300)
    assert kind.model(**STEADY).fit(X, y, weights).score(*kind.data(seed=1)) > 0.8


def test_nearly_all_weight_on_a_few_rows(kind):
    X, y = kind.data(100)
    weights = np.where(np.arange(100) < 4, 1, 1e-60)
    model = kind.model(n_islands=4).fit(X, y, weights)
    assert np.isfinite(raw_output(model, X)).all()
    assert model.score(X[:4], y[:4]) > 0.5
