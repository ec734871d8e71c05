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
    assert 180 < data.rows.n_effective <= data.split_groups.max() + 1.001 < 220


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
    assert prepare(X, y).split_groups.max() > 1900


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
    assert_array_equal(data.split_groups, groups)
    for training, test in data.splits or []:
        assert not set(groups[training]) & set(groups[test])


def test_the_group_itself_as_a_column_tells_nothing():
    X, y, rng = table(1000)
    patient = rng.integers(100, size=1000)
    X = X.assign(patient=pd.Categorical(patient))
    with pytest.warns(UserWarning, match="'patient'"):
        prepare(X, y[patient] + 0.1 * rng.normal(size=1000), groups=patient)


def n_effective(X, y, **arguments):
    return prepare(X, y, classifies=y.dtype == bool, **arguments).rows.n_effective


@pytest.mark.parametrize("target", ["amount", "mostly zero", "event", "rare event"])
@pytest.mark.parametrize("inputs", ["discrete", "blank", "blank but one"])
def test_rows_that_coincide_by_chance_all_count(inputs, target):
    X, y, rng = table(3000)
    y = {"amount": y, "mostly zero": (y - 1).clip(0), "event": y > 0, "rare event": y > 2.5}[target]
    if inputs == "discrete":
        X = (2 * X).round()
    else:
        X.iloc[rng.random(3000) < 0.4, inputs == "blank but one" :] = np.nan
    assert n_effective(X, y) > 0.75 * 3000


@pytest.mark.parametrize("share", [0.02, 0.1, 0.6])
def test_a_much_repeated_row_with_one_target_does_not_hide_the_others(share):
    X, y, rng = table(3000)
    is_idle = rng.random(3000) < share
    X.iloc[is_idle] = y[is_idle] = 0
    assert n_effective(X, y) > 0.4 * 3000


@pytest.mark.parametrize("how", ["bootstrap", "oversampled class", "bootstrap of discrete inputs"])
def test_resampling_adds_no_observation(how):
    X, y, rng = table(1000)
    drawn = rng.integers(1000, size=1000)
    if how == "oversampled class":
        y = y > 2
        drawn = np.arange(1000).repeat(np.where(y, 60, 1))
    X = X.round() if "discrete" in how else X
    assert len(prepare(X.iloc[drawn], y[drawn], y.dtype == bool).rows) == len(set(drawn))


@pytest.mark.parametrize("n_values", [2, 4, 8])
@pytest.mark.parametrize("classifies", [False, True])
def test_whole_survey_weights_are_not_counts(n_values, classifies):
    X, y, rng = table(300)
    X, y = (n_values * X).astype(int), y > 0 if classifies else y.round(2)
    weights = rng.lognormal(7, 0.7, 300).round()
    whole, scaled = (prepare(X, y, classifies, sample_weight=w) for w in (weights, weights / 7e3))
    assert_array_equal(whole.rows.weights, scaled.rows.weights)
    assert whole.rows.n_effective == pytest.approx(weights.sum() ** 2 / (weights @ weights), 0.1)


@pytest.mark.parametrize("X", [np.c_[0:24], np.indices((4, 6)).reshape(2, -1).T])
def test_the_scale_of_exposures_changes_nothing_in_a_small_table(X):
    _, y, rng = table(24)
    weights = rng.uniform(500, 2000, 24)
    found = [n_effective(X, y, sample_weight=scale * weights) for scale in (1, 1e-5)]
    assert found[0] == found[1]
    assert (found[0] > 24) == (X.shape[1] > 1)  # a summary by cell, and not a curve


def test_the_idle_row_does_not_validate_in_the_users_splits():
    X, y, _ = table(1000)
    X.iloc[::2] = y[::2] = 0
    data = prepare(X, y, cv=2)
    assert [len(test) for _, test in data.splits] == [250, 250]


def test_counts_of_rare_events_are_counts():
    X = np.indices((20, 10)).reshape(2, -1).T
    events = np.random.default_rng(0).binomial(50, 0.005, 200)
    counts, y = np.r_[events, 50 - events], np.arange(400) < 200
    assert n_effective(np.vstack([X, X]), y, sample_weight=counts) > 5000


def test_a_table_of_counts_is_the_rows_that_it_counts():
    X, y = np.c_[[0, 0, 1, 1, 2]], np.array([False, True, False, True, False])
    counts = np.array([950, 50, 900, 100, 30])
    assert n_effective(X, y, sample_weight=counts) == pytest.approx(2030, rel=0.02)
    assert n_effective(X.repeat(counts, axis=0), y.repeat(counts)) == pytest.approx(2030, rel=0.02)


@pytest.mark.parametrize("n_heavy", [1, 3, 12, 40])
def test_no_row_holds_over_a_twentieth_and_no_other_is_lowered(n_heavy):
    X, y, _ = table()
    weights = np.where(np.arange(200) < n_heavy, 1000, 1)
    found = prepare(X, y, sample_weight=weights).rows.weights
    assert_allclose(found[:n_heavy], min(1 / 20, 1000 / weights.sum()))
    assert_allclose(found[n_heavy:], found[-1])


def test_capping_keeps_the_mean_at_an_input():
    X, y, _ = table()
    X.iloc[1] = X.iloc[0]
    y[:2] = -1, 1
    found = prepare(X, y, sample_weight=np.r_[9e4, 1e4, np.ones(198)]).rows.weights
    assert found[0] == pytest.approx(9 * found[1]) == pytest.approx(1 / 20, rel=0.05)


def test_negligible_rows_leave_the_other_weights_alone():
    X, y, rng = table(300)
    weights = rng.uniform(1, 5, 300) * np.where(np.arange(300) % 3, 1, 1e-30)
    found = prepare(X, y > 0, classifies=True, sample_weight=weights).rows.weights
    assert_allclose(found, weights / weights.sum())


def test_a_weight_that_a_rare_class_shares_is_kept():
    X, rare = table(1000)[0], np.arange(1000) % 100 == 0
    rows = prepare(X, rare, classifies=True, sample_weight=np.where(rare, 99, 1)).rows
    assert rows.weights[rare].sum() == pytest.approx(0.5)
