"""`groups` and `cv` make a fit honest about new groups and later rows."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from scipy.stats import norm
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_coevo import CoevoRBFRegressor
from tests.models import classifier, coverage, raw_output, regressor, wave


def patients(count, seed):
    """Ten visits of each patient, whose own level no column foretells but two give away."""
    rng, groups = np.random.default_rng(seed), np.arange(count).repeat(10)
    X = np.column_stack([rng.normal(size=(count, 2))[groups], rng.normal(size=len(groups))])
    return X, rng.normal(X[:, 0] + X[:, 2] + rng.normal(size=count)[groups], 0.2), groups


@pytest.mark.parametrize("params", [{}, {"cv": 4}, {"validation_fraction": None}])
def test_intervals_hold_for_new_groups(params):
    # With 80 patients, one table's coverage has a deviation of 0.04.
    tables, new = [patients(80, seed) for seed in (0, 2, 3)], patients(300, 1)[:2]
    model = regressor(n_neurons=50, n_islands=4, n_generations=5, **params)
    shares = [coverage(model.fit(X, y, groups=groups), *new) for X, y, groups in tables]
    assert 0.84 < np.mean(shares) < 0.97


def test_random_validation_rows_flatter_grouped_data():
    model = regressor(n_neurons=50, n_islands=4, n_generations=5)
    assert coverage(model.fit(*patients(80, 0)[:2]), *patients(300, 1)[:2]) < 0.75


def test_intervals_allow_for_the_next_periods_own_level():
    rng, time = np.random.default_rng(0), np.arange(1060.0)[:, None]
    y = rng.normal(rng.normal(size=100).repeat(10), 0.2)  # a new level every ten rows
    model = regressor(n_neurons=60, cv=TimeSeriesSplit(4, test_size=150)).fit(time[:1000], y)
    chances = np.diff(norm.cdf(model.predict_interval(time[1000:]), scale=np.hypot(1, 0.2)))
    assert 0.8 < chances.mean() < 0.97


@pytest.mark.parametrize("n_neurons", ["auto", 30])
def test_the_newest_rows_train_the_result(n_neurons):
    X = np.column_stack([np.arange(500), np.random.default_rng(0).random(500)])
    y = X[:, 1] + np.maximum(X[:, 0] - 400, 0) / 20
    model = CoevoRBFRegressor(n_neurons=n_neurons, cv=TimeSeriesSplit(4), random_state=0).fit(X, y)
    # No split trains on the last 100 rows. A model that never saw them would be off by 3.7, and a
    # straight line through all rows by 2.1.
    assert np.abs(model.predict(X[-50:]) - y[-50:]).mean() < 0.65


def test_a_single_split_still_learns_where_the_noise_is():
    X, y = wave(1500, noise=0)
    y = np.random.default_rng(1).normal(y, np.where(X[:, 0] > 0, 1, 0.2))
    model = regressor(cv=[(np.arange(750), np.arange(750, 1500))]).fit(X, y)
    std = model.predict(X, return_std=True)[1]
    assert std[X[:, 0] > 1].mean() > 1.5 * std[X[:, 0] < -1].mean()


@pytest.mark.parametrize("make", [regressor, classifier])
def test_groups_are_routed(make):
    X, y, groups = patients(20, 0)
    y = y > 0 if make is classifier else y
    first = next(GroupKFold(2).split(X, y, groups))[0]
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(FunctionTransformer(), make().set_fit_request(groups=True))
        search = GridSearchCV(pipeline, {}, cv=GroupKFold(2)).fit(X, y, groups=groups)
        folds = cross_validate(
            pipeline, X, y, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True
        )
    for routed, rows in ((search, slice(None)), (folds["estimator"][0], first)):
        direct, blind = (make().fit(X[rows], y[rows], groups=g) for g in (groups[rows], None))
        assert_array_equal(raw_output(routed, X), raw_output(direct, X))
        assert (raw_output(routed, X) != raw_output(blind, X)).any()
