import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_coevo._inputs.encoding import learn_encoding
from sklearn_coevo._inputs.levels import MAX_LEVELS
from sklearn_coevo._inputs.rows import distinct_rows
from sklearn_coevo._inputs.table import learn_columns

nan = np.nan


class Fitted:
    def __init__(self, X, y=None, weights=None):
        X = pd.DataFrame(X)
        y = np.arange(len(X))[:, None] if y is None else np.reshape(y, (-1, 1))
        weights = np.ones(len(X)) if weights is None else np.asarray(weights, dtype=float)
        self.columns, matrix = learn_columns(X, y, weights)
        rows = distinct_rows(matrix, y, weights)
        self.encoding = learn_encoding(matrix, rows.indices, rows.weights, self.columns.levels)
        self.training = self.encoding.transform(matrix[rows.indices]), rows.weights

    def __call__(self, X):
        return self.encoding.transform(self.columns.read(pd.DataFrame(X)))

    def back(self, points):
        return self.columns.restore(self.encoding.inverse_transform(np.array(points))).tolist()


def messy(seed, n_rows):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "x": rng.choice([nan, *rng.normal(size=9)], n_rows),
            "kind": rng.choice(
                np.array([None, *"abcde"]), n_rows, p=[0.1, 0.5, 0.3, 0.06, 0.04, 0]
            ),
            "tail": [f"level {k}" for k in rng.zipf(1.5, n_rows)],
        }
    )


def test_clean_numbers_pass_through():
    X = np.random.default_rng(0).normal(size=(9, 3))
    encoding = Fitted(X).encoding
    assert encoding.transform(X) is X
    assert encoding.transform(X.astype(np.float32)).dtype == np.float64
    assert_array_equal(encoding.transform(np.full((1, 3), nan)), [np.median(X, axis=0)])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 4)), min_size=1, max_size=8))
def test_gaps_get_the_median_of_the_repeated_rows(pairs):
    values, weights = np.array([*pairs, (10, 1)]).T
    fitted = Fitted({"x": values}, weights=weights / 7)
    assert fitted({"x": [nan]}) == np.median(np.repeat(values, weights))


@pytest.mark.parametrize(
    ("n_gaps", "expected"), [(2, [[100], [-1]]), (5, [[100, 1], [-1, 0]])], ids=["few", "enough"]
)
def test_enough_gaps_get_an_indicator(n_gaps, expected):
    fitted = Fitted({"x": [*range(201), *[nan] * n_gaps]})
    assert_array_equal(fitted({"x": [nan, -1]}), expected)


def test_one_hot_with_the_mean_for_the_unforeseen():
    fitted = Fitted({"c": list("aabc") * 5}, weights=[1, 1, 2, 4] * 5)
    mean = [0.25, 0.25, 0.5]
    assert_allclose(fitted({"c": ["a", "b", "c", "new", None]}), [*np.eye(3), mean, mean])


def test_two_states_need_one_feature():
    fitted = Fitted({"c": list("nnny") * 5, "d": ["a", None] * 10})
    query = {"c": ["n", "y", "new"], "d": [None, "a", "a"]}
    assert_allclose(fitted(query), [[0, 1], [1, 0], [0.25, 0]])
    assert fitted.back([[0.4, 0.6], [0.6, 0.4]]) == [["n", None], ["y", "a"]]


def test_many_rare_levels_are_a_state_that_unseen_ones_join():
    fitted = Fitted({"c": [*"ab" * 200, *[None] * 50, *(f"rare {k}" for k in range(50))]})
    assert fitted.columns.levels == [["a", "b"]]
    expected = [[0, 1, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]]
    assert_array_equal(fitted({"c": ["b", None, "rare 3", "new"]}), expected)
    assert fitted.back([[0.5, 0.1, 0.1], [0.2, 0.1, 0.1]]) == [["a"], [None]]


def test_the_heaviest_levels_are_kept_up_to_a_cap():
    names = [f"level {k:03}" for k in range(100)]
    fitted = Fitted({"c": np.repeat(names, np.arange(5, 105))})
    assert fitted.columns.levels == [names[-MAX_LEVELS:]]
    assert fitted.encoding.n_features == MAX_LEVELS


@pytest.mark.parametrize("n_rows", [6, 300])
def test_an_identifier_changes_nothing_and_leaves_no_text(n_rows):
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=n_rows)})
    fitted = Fitted(X.assign(name=[f"person {k}" for k in range(n_rows)]))
    assert fitted.columns.levels == [None, []]
    assert_array_equal(fitted.training[0], Fitted(X).training[0])


def test_no_features_at_all():
    fitted = Fitted({"name": [f"person {k}" for k in range(50)], "one": 1, "none": nan, "c": "a"})
    assert fitted({"name": ["new"], "one": 2, "none": 3, "c": "b"}).shape == (1, 0)
    assert fitted.back(np.empty((1, 0))) == [[None, 1, None, "a"]]


def test_a_lookup_table_is_not_taken_for_an_identifier():
    assert Fitted({"c": list("abc") * 50}, y=[0, 1, 0] * 50).encoding.n_features == 3


def test_constant_and_duplicate_columns_yield_no_feature_but_come_back():
    x, c = [0.0, 1, 2] * 5, list("abcab") * 3
    X = {"x": x, "one": 1.0, "c": c, "x2": [-0.0, 1, 2] * 5, "c2": [k.upper() for k in c]}
    fitted = Fitted(X)
    assert_array_equal(fitted.encoding.source, [0, 2, 2, 2])
    assert_array_equal(fitted.encoding.is_indicator, [False, True, True, True])
    assert fitted.back([[1.5, 0.2, 0.7, 0.1]]) == [[1.5, 1.0, "b", 1.5, "B"]]


@pytest.mark.parametrize("row", [0, 1, 2, 99_999])
def test_columns_that_differ_in_one_row_of_many_are_both_kept(row):
    X = np.tile(np.arange(100_000.0)[:, None], 6)
    X[row, 4] += 0.5
    encoding = learn_encoding(X, np.arange(len(X)), np.ones(len(X)), [None] * 6)
    assert_array_equal(encoding.source, [0, 4])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 999), st.sampled_from([2, 12, 60, 400]), st.sampled_from([0.1, 3e7]))
def test_weights_equal_repeated_and_shuffled_rows(seed, n_rows, scale):
    rng = np.random.default_rng(seed)
    X, y, weights = messy(seed, n_rows), rng.integers(2, size=n_rows), rng.integers(4, size=n_rows)
    weights[0] = 1
    repeats = rng.permutation(np.repeat(range(n_rows), weights))
    weighted, repeated = Fitted(X, y, weights * scale), Fitted(X.iloc[repeats], y[repeats])
    query = messy(seed + 1, 50)
    assert np.isfinite(weighted(query)).all()
    assert_array_equal(weighted(query), repeated(query))
    for left, right in zip(weighted.training, repeated.training, strict=True):
        assert_array_equal(left, right)
    assert np.ptp(weighted.training[0], axis=0).all()


def test_fitted_state_is_plain_data():
    def is_plain(value):
        if type(value) is list:
            return all(map(is_plain, value))
        if type(value) is np.ndarray:
            return value.dtype != object
        return type(value) in (str, int, float, bool, type(None))

    fitted = Fitted(messy(0, 200).assign(code=pd.Categorical([1, 2] * 100)))
    for state in (fitted.columns, fitted.encoding):
        assert is_plain(list(dataclasses.astuple(state)))
