import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_coevo._inputs.reading.vectors import check_weights
from sklearn_coevo._inputs.rows import distinct_rows


def naive_distinct_rows(X, y, weights):
    totals = {}
    for row, weight in zip(np.nan_to_num(np.hstack([X, y]), nan=1e300), weights, strict=True):
        if weight:
            totals[tuple(row)] = totals.get(tuple(row), 0) + weight
    rows = sorted(totals)
    inputs = sorted({row[: X.shape[1]] for row in rows})
    group_of = {row: group for group, row in enumerate(inputs)}
    groups = [group_of[row[: X.shape[1]]] for row in rows]
    return rows, np.array([totals[row] for row in rows]) / weights.sum(), groups


def sample(seed, n_rows, n_columns, n_values):
    """Rows with duplicates, twins in X alone, and near-twins that differ in one late cell."""
    rng = np.random.default_rng(seed)
    values = np.append(rng.normal(size=n_values), [np.nan, 0.0, -0.0])
    X = rng.choice(values, size=(n_rows, n_columns))[rng.integers(n_rows, size=n_rows)]
    X[rng.integers(n_rows, size=n_rows // 4), rng.integers(n_columns, size=n_rows // 4)] = np.nan
    weights = rng.integers(4, size=n_rows).astype(float)
    weights[0] = 1
    return X, rng.integers(2, size=(n_rows, 2)).astype(float), weights


def merged_weights(rows):
    return rows.weights(np.ones_like(rows.copies))


def assert_matches_naive(X, y, weights):
    rows, shares, groups = naive_distinct_rows(X, y, weights)
    result = distinct_rows(X, y, weights)
    assert_array_equal(np.nan_to_num(np.hstack([X, y])[result.indices], nan=1e300), rows)
    assert_allclose(merged_weights(result), shares, rtol=1e-9)
    assert_array_equal(result.inputs, groups)
    assert weights[result.indices].all()


samples = st.builds(
    sample,
    st.integers(0, 999),
    st.integers(1, 120),
    st.sampled_from([1, 2, 5, 70]),
    st.sampled_from([0, 2, 200]),
)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(samples)
def test_matches_a_dictionary_of_tuples(data):
    assert_matches_naive(*data)


def test_many_distinct_values():
    assert_matches_naive(*sample(0, 6000, 3, 5000))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(samples, st.sampled_from([1e-200, 0.1, 7.3, 1e300]))
def test_repeating_shuffling_and_rescaling_change_no_bit(data, scale):
    X, y, weights = data
    repeats = np.random.default_rng(0).permutation(np.repeat(range(len(X)), weights.astype(int)))
    weighted = distinct_rows(X, y, weights * scale)
    repeated = distinct_rows(3 * X[repeats] + 1, y[repeats], np.ones(len(repeats)))
    assert_array_equal(X[weighted.indices], X[repeats][repeated.indices])
    assert_array_equal(merged_weights(weighted), merged_weights(repeated))
    assert_array_equal(weighted.inputs, repeated.inputs)


def test_copies_are_dealt_into_parts_and_a_count_is_cut():
    X, weights = np.c_[[0, 0, 0, 1, 2, 2]] * 1.0, np.array([4.0, 1, 2, 6, 3, 4])
    found = distinct_rows(X, X, weights).weights(np.array([2, 3, 1]))
    assert_allclose(20 * found, [1 + 4, 2, 2, 2, 2, 3 + 4])


def test_weights_are_a_copy():
    weights = np.array([1.0, 0.0, 2.0])
    assert not np.shares_memory(check_weights(weights, 3), weights)
    assert_array_equal(check_weights([1, 0, 2], 3), weights)
    assert_array_equal(check_weights(None, 2), [1, 1])
    assert_array_equal(check_weights(3, 2), [3, 3])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2, 3], r"expected \(2,\)"),
        ([[1], [2]], r"expected \(2,\)"),
        ([1, np.nan], "finite"),
        ([1, None], "finite"),
        ([1, np.inf], "finite"),
        ([1, -1], "Negative"),
        ([0, 0], "weight.*zero"),
        (["a", "b"], "real numbers"),
        ([1j, 1], "real numbers"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        check_weights(weights, 2)
