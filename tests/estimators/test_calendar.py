"""A date's place in the month is seen, and a stand-in date does no harm."""

import calendar
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_coevo import CoevoRBFRegressor, export_text, readable_params
from sklearn_coevo._inputs.encoding.dates import month_days_of, monthly_height
from sklearn_coevo._inputs.encoding.stand_ins import ordinary_dates
from sklearn_coevo.onnx import to_onnx
from tests.models import coverage, regressor, widths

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
    found = month_days_of(0, 1.3, np.array([-np.inf, np.inf]), 0).transform(
        np.r_[days, np.nan][:, None]
    )
    assert_allclose(found[:, :-1] / 1.3, [(numbers - 16) / 15, (1 - n_left / 3).clip(0)], atol=1e-9)
    assert_array_equal(found[:, -1], 0)


def height(y, other=0):
    days = DAYS[: len(y)].to_numpy().astype("M8[D]").astype(float)
    return monthly_height(days, y[:, None], np.c_[days - days.mean(), other + 0 * days])


@pytest.mark.parametrize("n_days", [20, 60, 180, 900])
def test_a_wandering_series_with_weekends_and_a_step_seldom_gets_the_day_of_the_month(n_days):
    walks = np.random.default_rng(0).normal(size=(40, n_days)).cumsum(axis=1)
    pattern = 9 * (DAYS.day_of_week > 4)[:n_days] + 30 * (np.arange(n_days) > n_days / 3)
    assert np.mean([height(walk + pattern) for walk in walks]) < 0.05


def test_a_monthly_pattern_shows_early_when_smooth_and_beside_a_stronger_column():
    noise, other = np.random.default_rng(0).normal(size=(2, 900))
    assert height((noise + 10 * PAYDAYS["first"])[:180]) > 1
    assert height(noise + np.sin(DAYS.day.to_numpy() * np.pi / 15)) > 1
    assert height(noise + 3 * PAYDAYS["last"] + 30 * other, other=other) > 1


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
        (100 * np.r_[np.arange(15), 28], slice(0, 16)),
        (100 * np.r_[np.arange(15), 29], slice(0, 15)),
        (np.r_[np.arange(92), 366 + np.arange(3)], slice(0, 95)),  # the next summer begins
        (np.r_[-900, np.arange(14), 900], slice(1, 15)),
        (np.r_[np.arange(8), 900 + np.arange(8)], slice(0, 16)),  # two campaigns
        (np.r_[np.arange(365), 800 + np.arange(45)], slice(0, 410)),  # it goes on after a pause
        (np.r_[np.arange(365), 90_000 + np.arange(45)], slice(0, 365)),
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
    special = {"1900-01-01": 20, "2099-12-31": -20, "2199-12-31": 15, "9999-12-31": 40, "NaT": 0}
    X, y = with_stand_ins([*special] * 40), np.random.default_rng(0).normal(np.arange(900) / 90)
    y[:800:4] = np.random.default_rng(1).normal([*special.values()] * 40)
    model = CoevoRBFRegressor(random_state=0).fit(X, y)
    assert_allclose(model.predict(X[:20:4]), [*special.values()], atol=1)
    assert np.ptp(model.predict_interval(X[:20:4]), axis=1).max() < 6


def test_a_date_past_the_last_stand_in_is_like_it_but_less_sure():
    X, y = with_stand_ins(["2199-12-31"] * 50), np.random.default_rng(0).normal(np.arange(900) / 9)
    y[:200:4] -= y[:200:4].mean() + np.linspace(-11, 11, 50)
    model, new = CoevoRBFRegressor(random_state=0).fit(X, y), {"day": ["2199-12-31", "2299-12-31"]}
    assert_allclose(model.predict(new), 0, atol=10)
    seen, unseen = widths(model, new)
    assert unseen > 3 * seen


def test_a_stand_in_may_arrive_with_a_time_of_day():
    X = with_stand_ins(["9999-12-31"] * 50)
    model = regressor().fit(X, np.where(X["day"].dt.year > 3000, -40, np.arange(900) / 9))
    near = {"day": ["9999-12-31", "9999-12-31 23:59:59", "9999-12-30 23:00", "9999-01-01"]}
    assert_allclose(model.predict(near), -40, atol=8)
    assert widths(model, near).max() < 20


def test_the_calendar_and_stand_ins_are_exported():
    pytest.importorskip("onnxruntime")
    X = with_stand_ins([*STAND_INS["both sides"], "NaT", "NaT"])
    model = regressor().fit(X, 5.0 * PAYDAYS["last"] + DAYS.day)
    far = pd.DataFrame({"day": np.arange("1599", "2405", 601, "M8[D]").astype("M8[s]")})
    for rows in (X[:200], far):
        to_onnx(model, rows)  # which compares the graph with the model on up to 500 rows
