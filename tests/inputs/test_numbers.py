"""The features of numbers, gaps and dates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.inputs.prepared import encode, prepare

pytestmark = pytest.mark.filterwarnings("error")
OTHERS = {
    "large": lambda rng, n: rng.uniform(200, 2000, n),
    "tail": lambda rng, n: 1 + rng.lognormal(2, 3, n),
    "stand-in": lambda rng, n: np.full(n, -999.0),
    "stand-ins": lambda rng, n: rng.choice([-999, -998, 1e9], n),
    "zeros": lambda rng, n: np.zeros(n),
}


def mixed(others, count, n_rows=400):
    """A column of values from 0 to 1, in which the first `count` are replaced."""
    x = np.random.default_rng(0).random(n_rows)
    x[:count] = OTHERS[others](np.random.default_rng(1), n_rows)[:count]
    return x[:, None]


def learn(X, **arguments):
    return prepare(X, np.arange(len(X)) % 7.0, **arguments)


@pytest.mark.parametrize("others", OTHERS)
@pytest.mark.parametrize("count", [1, 3, 12, 80, 200, 320, 360])
def test_distinct_values_stay_distinct_and_ordinary_ones_keep_their_room(others, count):
    X = mixed(others, count)
    data = learn(X)
    assert (np.diff(encode(data, np.unique(X)[:, None]).astype(np.float32)[:, 0]) > 0).all()
    # Plain standardisation would leave them about 0.002 beside the large values.
    assert np.ptp(encode(data, X[count:])) > 0.1


@pytest.mark.parametrize("others", OTHERS)
def test_one_odd_row_more_hardly_changes_the_room_of_the_rest(others):
    ends = np.array([[0.1], [0.9]])
    for count in range(1, 340, 7):
        before, after = (np.ptp(encode(learn(mixed(others, n)), ends)) for n in (count, count + 1))
        assert 0.6 < after / before < 1 / 0.6, count


@pytest.mark.parametrize("row", [0, 20, 58])
@pytest.mark.parametrize("gap", [1e-2, 1e-3])
def test_two_values_that_lie_close_by_chance_leave_the_map_straight(row, gap):
    x = np.arange(60.0)
    x[row + 1 :] -= 1 - gap
    slopes = np.diff(encode(learn(x[:, None]), x[:, None])[:, 0]) / np.diff(x)
    assert_allclose(slopes, 1 / x.std(), rtol=1e-6)


def test_two_close_values_at_the_end_of_a_long_tail_are_no_steeper_than_the_tail():
    x = np.sort(np.random.default_rng(0).lognormal(0, 1.5, 300))
    x[-1] = x[-2] + 0.01
    points = np.array([[x[-2] - 0.005], [x[-2] + 0.005], [x[-1] + 0.005]])
    before, between, beyond = learn(x[:, None]).preprocessor.derivatives(points)[:, 0]
    assert_allclose([between, beyond], before, rtol=0.01)


def test_close_values_that_many_rows_share_get_room():
    doses = np.array([0, 0.001, 1, 2, 3, 4])
    data = learn(np.c_[doses.repeat(50), np.arange(300)])
    first, second, third = encode(data, np.c_[doses[:3], np.zeros(3)])[:, 0]
    assert second - first > 0.5 * (third - second)


def test_standard_preprocessing_is_plain_standardisation():
    rng = np.random.default_rng(0)
    X, weights = np.c_[mixed("tail", 40), rng.integers(3, size=400)], rng.uniform(1, 2, 400)
    mean = np.average(X, axis=0, weights=weights)
    deviation = np.sqrt(np.average((X - mean) ** 2, axis=0, weights=weights))
    data = learn(X, robust=False, sample_weight=weights)
    assert data.rows.n_straight == 0
    assert_allclose(encode(data, 2 * X), (2 * X - mean) / deviation, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("robust", [True, False])
def test_derivatives_match_finite_differences(robust):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.hstack([mixed(o, 60) for o in ("large", "tail", "stand-in")])).add_prefix(
        "x"
    )
    X["when"] = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.uniform(0, 800, 400), unit="D")
    X["holes"] = np.where(rng.random(400) < 0.2, np.nan, rng.normal(size=400))
    preprocessor = learn(X, robust=robust).preprocessor
    block = preprocessor.columns.read(X)
    block = np.vstack([block + 0.0013, 1.02 * block - 0.0107])  # between the corners, and beyond
    step = 1e-7 * np.maximum(1, np.nan_to_num(np.abs(block)) / 100)
    rise = preprocessor.transform(block + step) - preprocessor.transform(block - step)
    expected = rise / (2 * step[:, preprocessor.source])
    assert_allclose(preprocessor.derivatives(block), expected, rtol=1e-3, atol=1e-6)


def test_a_gap_gets_the_median_and_a_mark():
    data = learn(np.append(np.arange(201.0), [np.nan] * 9)[:, None])
    gap, median = encode(data, [[np.nan], [100]])
    assert gap[0] == median[0]
    assert gap[1] > median[1] + 1


def test_constant_and_duplicate_columns_yield_no_feature_but_come_back():
    x, c = [0.0, 1, 2] * 5, list("abcab") * 3
    X = {"x": x, "one": [1] * 15, "c": c, "x2": [-0.0, 1, 2] * 5, "c2": [k.upper() for k in c]}
    data = learn(pd.DataFrame(X))
    preprocessor = data.preprocessor
    assert_array_equal(preprocessor.source[: data.rows.n_features], [0, 2, 2, 2])
    back = preprocessor.inverse_transform(encode(data, X)[1:2])
    assert preprocessor.columns.restore(back).tolist() == [[1, 1, "b", 1, "B"]]


@pytest.mark.parametrize("row", [0, 1, 4999])
def test_columns_that_differ_in_one_row_of_many_are_both_kept(row):
    X = np.tile(np.arange(5000.0)[:, None], 6)
    X[row, 4] += 0.5
    assert_array_equal(learn(X).preprocessor.numbers.source, [0, 4])
