"""Which rows are held out together: copies, groups and the user's splits."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, TimeSeriesSplit

from tests.inputs.prepared import prepare

COPIES = {
    "exact": lambda X, y, rng: (X, y),
    "jittered": lambda X, y, rng: (X + 0.02 * rng.normal(size=X.shape), y),
    "jittered targets": lambda X, y, rng: (X, y + 0.01 * rng.normal(size=len(y))),
    "numbered": lambda X, y, rng: (X.assign(id=rng.permutation(len(y))), y),
    "in batches": lambda X, y, rng: (X.assign(batch=list("abcd") * (len(y) // 4)), y),
}


def table(n_rows=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((n_rows, 5)), columns=list("abcde"))
    return X.sort_values("a"), rng.normal(size=n_rows), rng


@pytest.mark.parametrize("how", COPIES)
def test_copies_count_as_one_observation(how):
    X, y, rng = table()
    originals = np.arange(200).repeat(4)
    data = prepare(*COPIES[how](X.iloc[originals], y[originals], rng))
    assert 180 < data.rows.n_effective <= data.units.max() + 1.001 < 220


@pytest.mark.parametrize("target", ["rounded", "mostly zero", "looked up"])
def test_equal_targets_alone_make_no_copies(target):
    X, y, rng = table(2000)
    shop = rng.integers(200, size=2000)
    y = {
        "rounded": (X.a + X.b).round(2),
        "mostly zero": (X.a + X.b - 1.3).clip(0),
        "looked up": y[shop],
    }[target]
    X = X.assign(shop=pd.Categorical(shop)) if target == "looked up" else X
    assert prepare(X, y).units.max() > 1900


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, dict])
@pytest.mark.parametrize("cv", [3, TimeSeriesSplit(3), list(KFold(2).split(range(200)))])
def test_the_users_splits_are_followed(container, cv):
    X, y, _ = table()
    splitter = KFold(cv) if cv == 3 else cv
    expected = splitter if isinstance(cv, list) else splitter.split(X)
    found = prepare(container(X.to_dict("list")), y, cv=cv).splits
    for own, other in zip(found, expected, strict=True):
        assert_array_equal(own[0], other[0])
        assert_array_equal(own[1], other[1])


@pytest.mark.parametrize("cv", [None, 3, TimeSeriesSplit(3)])
def test_a_group_is_never_on_both_sides(cv):
    X, y, _ = table()
    groups = np.arange(200) // 7
    data = prepare(X, y, groups=pl.Series([f"g{g:02}" for g in groups]), cv=cv)
    assert_array_equal(data.units, groups)
    for training, test in data.splits or []:
        assert not set(groups[training]) & set(groups[test])


def test_the_group_itself_as_a_column_tells_nothing():
    X, y, rng = table(1000)
    patient = rng.integers(100, size=1000)
    X = X.assign(patient=pd.Categorical(patient))
    with pytest.warns(UserWarning, match="'patient'"):
        prepare(X, y[patient] + 0.1 * rng.normal(size=1000), groups=patient)


def test_negligible_rows_leave_the_other_weights_alone():
    X, y, rng = table(300)
    weights = rng.uniform(1, 5, 300) * np.where(np.arange(300) % 3, 1, 1e-30)
    found = prepare(X, y > 0, classifies=True, sample_weight=weights).rows.weights
    assert_allclose(found, weights / weights.sum())


def test_a_weight_that_a_rare_class_shares_is_kept():
    X, rare = table(1000)[0], np.arange(1000) % 100 == 0
    rows = prepare(X, rare, classifies=True, sample_weight=np.where(rare, 99, 1)).rows
    assert rows.weights[rare].sum() == pytest.approx(0.5)
