"""A date's place in the month is seen, and a stand-in date does no harm."""

import calendar
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_coevo import CoevoRBFRegressor, export_text, readable_params
from sklearn_coevo._inputs.encoding.dates import month_days_of, ordinary_dates
from sklearn_coevo.onnx import to_onnx
from tests.models import coverage, regressor

DAYS = pd.date_range("2021-01-01", periods=900)
PAYDAYS = {"first": DAYS.day == 1, "two": DAYS.day.isin([10, 25]), "last": DAYS.is_month_end}
STAND_INS = {
    "one late": ["2199-12-31"],
    "one early": ["1970-01-01"],
    "many": ["9999-12-31"] * 150,
    "both sides": ["1900-01-01", "1970-01-01", "2202-03-04", "9999-12-31"] * 5,
}


def with_stand_ins(stand_ins):
    days = DAYS.to_numpy().astype("M8[s]")
    days[: 4 * len(stand_ins) : 4] = np.array(stand_ins, "M8[s]")
    return pd.DataFrame({"day": days})


def test_the_features_follow_pythons_calendar():
    days = np.random.default_rng(0).uniform(-700_000, 2_900_000, 3000)
    dates = [date(1970, 1, 1) + timedelta(np.floor(day)) for day in days]
    numbers = np.array([one.day for one in dates])
    n_left = [calendar.monthrange(one.year, one.month)[1] for one in dates] - numbers
    found = month_days_of(0, np.arange(400.0), 0).transform(np.r_[days, np.nan][:, None])
    assert_allclose(found[:, :-1] / 1.3, [(numbers - 16) / 15, (1 - n_left / 3).clip(0)], atol=1e-9)
    assert_array_equal(found[:, -1], 0)


@pytest.mark.parametrize("days", [np.arange(20.0), np.cumsum([31.0, 28, 31, 30] * 9)])
def test_a_few_weeks_and_monthly_rows_get_no_day_of_the_month(days):
    assert not len(month_days_of(0, days, 0).places)


@pytest.mark.parametrize("name", PAYDAYS)
def test_a_payday_is_forecast(name):
    X, usual = pd.DataFrame({"day": DAYS}), 100 - 15 * (DAYS.day_of_week > 4)
    expected = usual + 40 * PAYDAYS[name]
    y = np.random.default_rng(0).normal(expected, 4)
    errors = CoevoRBFRegressor(random_state=0).fit(X[:730], y[:730]).predict(X) - expected
    assert np.abs(errors[730:][PAYDAYS[name][730:]]).mean() < 8
    assert np.abs(errors[730:]).mean() < 3


def test_a_readable_model_names_the_day_of_the_month():
    y = np.random.default_rng(0).normal(40 * PAYDAYS["first"])
    model = CoevoRBFRegressor(**readable_params(), random_state=0).fit({"day": DAYS}, y)
    assert "the day of the month of day is" in " ".join(export_text(model).split())


@pytest.mark.parametrize(
    ("days", "ordinary"),
    [
        (np.arange(16), slice(0, 16)),
        (np.r_[np.arange(15), 28], slice(0, 16)),
        (np.r_[np.arange(15), 29], slice(0, 15)),
        (np.r_[-900, np.arange(14), 900], slice(1, 15)),
        (np.r_[np.arange(8), 900 + np.arange(8)], slice(0, 16)),  # two campaigns
        (np.array([0, 1, 900]), slice(0, 3)),
    ],
)
def test_which_dates_are_ordinary(days, ordinary):
    assert ordinary_dates(days) == ordinary


@pytest.mark.parametrize("name", STAND_INS)
def test_stand_ins_leave_the_trend_as_it_is(name):
    X, line = with_stand_ins(STAND_INS[name]), 100 + 0.1 * np.arange(900)
    y = np.random.default_rng(0).normal(line)
    model = CoevoRBFRegressor(random_state=0).fit(X[:730], y[:730])
    assert_allclose(model.predict(X[730:]), line[730:], atol=3)
    assert coverage(model, X[730:], y[730:]) > 0.8


def test_each_stand_in_and_a_gap_keep_their_own_meaning():
    special = {"1900-01-01": 20, "2099-12-31": -20, "9999-12-31": 40, "NaT": 0}
    X, y = with_stand_ins([*special] * 50), np.random.default_rng(0).normal(np.arange(900) / 90)
    y[:800:4] = np.random.default_rng(1).normal([*special.values()] * 50)
    model = CoevoRBFRegressor(random_state=0).fit(X, y)
    assert_allclose(model.predict(X[:16:4]), [*special.values()], atol=1)
    assert np.ptp(model.predict_interval(X[:16:4]), axis=1).max() < 6


def test_the_calendar_and_stand_ins_are_exported():
    pytest.importorskip("onnxruntime")
    X = with_stand_ins([*STAND_INS["both sides"], "NaT", "NaT"])
    model = regressor().fit(X, 5.0 * PAYDAYS["last"] + DAYS.day)
    far = pd.DataFrame({"day": np.arange("1599", "2405", 97, "M8[D]").astype("M8[s]")})
    to_onnx(model, pd.concat([X, far]))  # which compares the graph with the model
