"""Tables that people really have. Errors are against the noiseless truth, on new rows."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.metrics import root_mean_squared_error as rmse

from tests.models import classifier, regressor

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def quick():
    return regressor(n_neurons=32, n_islands=1, n_generations=5)


def error(X, truth, n_rows, noise=0.1):
    y = truth[:n_rows] + noise * np.random.default_rng(1).normal(size=len(truth))[:n_rows]
    return rmse(truth[n_rows:], quick().fit(X[:n_rows], y).predict(X[n_rows:]))


def coverage(model, X, y):
    low, high = model.predict_interval(X).T
    return np.mean((low <= y) & (y <= high))


@pytest.mark.parametrize("share", [0.02, 0.3, 0.8])
@pytest.mark.parametrize("others", ["large", "stand-in"])
def test_odd_values_at_any_share_leave_the_rest_learnable(rng, share, others):
    X, is_odd = rng.random((2500, 2)), rng.random(2500) < share
    truth = np.sin(6 * X[:, 0]) * ~is_odd + X[:, 1]
    X[is_odd, 0] = rng.uniform(200, 900, is_odd.sum()) if others == "large" else -999
    truth += X[:, 0].clip(0) * is_odd / 500
    assert error(X, truth, 1500) < 0.1


def test_zero_for_an_unknown_place(rng):
    U = rng.random((2000, 2))
    X = (48.8, 2.2) + 0.2 * U
    X[:1000:8] = 0
    assert error(X, 4 * np.hypot(*(U - 0.5).T), 1000) < 0.07


@pytest.mark.parametrize("form", ["sum", "slope", "product"])
def test_one_level_more_never_changes_the_error_by_much(form):
    rng = np.random.default_rng(0)
    first, second, x = rng.random((3, 3000))
    signs = rng.permuted(np.resize([-1, 1], (2, 66)), axis=1)
    for n_levels in (8, 9, 16, 17, 25, 26, 65):  # where indicators and effects take turns
        a, b = (first * n_levels).astype(int), (second * n_levels).astype(int)
        X = pd.DataFrame({"a": pd.Categorical(a), "b": pd.Categorical(b), "x": x})
        other = {"sum": 1, "slope": 3 * (x - 0.5), "product": signs[1, b]}[form]
        truth = signs[0, a] * other + signs[1, b] + x
        assert error(X, truth, 2000) < 0.2, n_levels  # 0.9 or more if `a` is lost


def test_a_new_level_is_typical_and_has_a_wider_interval(rng):
    shop = rng.zipf(1.3, 2000) % 150
    X = pd.DataFrame({"shop": [f"{code:04}" for code in shop], "x": rng.random(2000)})
    effects = rng.normal(size=150)
    y = effects[shop] + X.x + 0.1 * rng.normal(size=2000)
    model = quick().fit(X, y)
    assert coverage(model, X, y) > 0.85
    for level in ("9999", None):
        found = model.predict(X.assign(shop=level))
        assert found.mean() == pytest.approx(effects.mean() + 0.5, abs=0.3)
        assert coverage(model, X.assign(shop=level), y) > 0.8


def test_declared_categories_are_not_reread(rng):
    levels = ["NA", "None", "", "1", "1.0", "01"]
    codes = rng.integers(6, size=600)
    X = pl.DataFrame({"c": pl.Series(np.array(levels)[codes], dtype=pl.Enum(levels))})
    assert error(X, codes * 1.0, 400) < 0.05


@pytest.mark.parametrize("form", ["pandas", "arrow", "text", "text in UTC"])
def test_the_trend_and_the_cycles_of_time_stamps(rng, form):
    seconds = rng.integers(900 * 86_400, size=2500)
    when, days = np.datetime64("2021-01-04T00:00:00") + seconds.astype("m8[s]"), seconds / 86_400
    truth = days / 400 + (days % 7 >= 5) + np.sin(2 * np.pi * days) + np.cos(days / 58.13)
    if "text" in form:
        when = np.datetime_as_string(when, timezone="UTC" if "UTC" in form else "naive")
    X = (pa.table if form == "arrow" else pd.DataFrame)({"when": when})
    assert error(X, truth, 1500) < 0.15


@pytest.mark.parametrize("with_id", [False, True])
def test_copies_add_no_confidence(rng, with_id):
    X = rng.random((1100, 5))
    y = 2 * X[:, 0] + X[:, 1] + 0.7 * rng.normal(size=1100)
    copied = X[:100].repeat(8, axis=0)
    copied += rng.normal(size=(800, 5)) * ([0, 0, 0, 0, 1] if with_id else 0.02)
    assert coverage(regressor().fit(copied, y[:100].repeat(8)), X[100:], y[100:]) > 0.8


@pytest.mark.parametrize("n_heavy", [1, 2, 3, 10, 30])
def test_heavy_rows_do_not_wreck_the_rest(rng, n_heavy):
    X = rng.random((2000, 3))
    truth = 10 * np.sin(3 * X[:, 0] * X[:, 1]) + 10 * X[:, 2]
    weights = np.where(np.arange(1000) < n_heavy, 1e6, 1)
    y = truth[:1000] + rng.normal(size=1000)
    for seed in range(10):
        model = quick().set_params(random_state=seed).fit(X[:1000], y, weights)
        # The truth's deviation is 4.3, and 30 rows alone leave an error of about 1.7.
        assert rmse(truth[1000:], model.predict(X[1000:])) < (2 if n_heavy == 30 else 1.5)


@pytest.mark.parametrize("dtype", ["boolean", object])
def test_boolean_labels_stay_boolean(rng, dtype):
    X = rng.random((100, 2))
    model = classifier().fit(X, pd.Series(X[:, 0] > 0.5, dtype=dtype))
    assert isinstance(model.predict(X)[0], bool | np.bool_)


def test_what_cannot_work_is_refused(rng):
    with pytest.raises(ValueError, match="3,000 classes"):
        classifier().fit(rng.random((9000, 2)), np.arange(9000) % 3000)
    with pytest.raises(ValueError, match="sparse X"):
        regressor(preprocessing="standard").fit(sparse.csr_array((10_000, 20_000)), range(10_000))
