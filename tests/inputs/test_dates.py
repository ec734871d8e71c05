from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_coevo._inputs.columns import Date, Duration, Time
from sklearn_coevo._inputs.table import Columns, learn_columns

PARIS = ZoneInfo("Europe/Paris")


def learn(values):
    return learn_columns(pd.DataFrame({"when": values}), np.ones(len(values)))


@pytest.mark.parametrize(
    ("value", "kind", "days"),
    [
        (date(1970, 1, 3), Date(None), 2),
        (np.datetime64("1969-12-31T18", "ns"), Date(None), -0.25),
        (pd.Period("1970-02"), Date(None), 31),
        ("1970-02", Date(None), 31),
        ("1970Q2", Date(None), 90),
        ("1970/01/03", Date(None), 2),
        ("1970-01-02T08:00+02:00", Date("UTC"), 1.25),
        (datetime(1970, 1, 2, 6, tzinfo=PARIS), Date("Europe/Paris"), 1.25),
        (datetime(1970, 1, 2, 6, tzinfo=timezone(timedelta(hours=-3))), Date("UTC"), 1.375),
        (time(18), Time(), 0.75),
        ("6:00", Time(), 0.25),
        ("-P1DT6H", Duration(), -1.25),
        (np.timedelta64(36, "h"), Duration(), 1.5),
    ],
)
@pytest.mark.parametrize("repeats", [1, 20])
def test_known_values(value, kind, days, repeats):
    columns, matrix = learn([value, None] * repeats)
    assert columns.kinds == [kind]
    assert_array_equal(matrix.ravel(), [days, np.nan] * repeats)
    assert_array_equal(columns.read(columns.restore(matrix)), matrix)


def test_zones_are_converted_across_a_change_of_the_clocks():
    utc = pd.Series(pd.date_range("2024-03-30", periods=200, freq="17min", tz=UTC))
    wall = utc.dt.tz_convert(PARIS).dt.tz_localize(None)
    days = (wall - pd.Timestamp(0)) / pd.Timedelta(days=1)
    columns, _ = learn(utc.dt.tz_convert(PARIS))
    for values in (utc, utc.dt.tz_convert("Asia/Tokyo"), utc.astype(str), wall):
        frame = pd.DataFrame({"when": values})
        for table in (frame, pl.from_pandas(frame), pa.table(frame)):
            assert_allclose(columns.read(table).ravel(), days, rtol=1e-15)


@pytest.mark.parametrize(
    "text",
    [
        *["01/02/2024", "1.2.2024", "3 Jan 2024", "Jan-24", "January 3rd, 2024", "03JAN2024"],
        *["1/2/24 9:00", "03/2024", "2024-1-3", "1:45 PM", "2024-02-30", "1 days 02:00:00"],
    ],
)
def test_other_spellings_are_named(text):
    with pytest.raises(ValueError, match=f"'when'.*{text}.*ISO"):
        learn([text, None])


def test_a_stray_word_among_dates_is_named():
    with pytest.raises(ValueError, match=r"'when'.*'soon'"):
        learn(["2024-01-01", "2024-01-02", "soon"])


@pytest.mark.parametrize("n_rows", [1, 40])
def test_kinds_are_not_mistaken_for_each_other(n_rows):
    values = [1.5, datetime(2024, 1, 1), timedelta(1), time(3)]
    for trained in values:
        columns, _ = learn([trained])
        for value in {*values, datetime(2024, 1, 1, tzinfo=UTC)} - {trained}:
            with pytest.raises(ValueError, match="'when'"):
                columns.read(pd.DataFrame({"when": [value] * n_rows}))


def test_a_far_center_is_still_a_date():
    assert Columns(None, [Date(None)]).restore(np.array([[1e12]]))[0, 0].year == 9999


@pytest.mark.parametrize("suffix", ["", "Z", "+00:00", "-03:00"])
def test_a_long_column_of_text_is_read_as_each_cell_is(suffix):
    stamps = np.datetime64("1969-06-01", "ns") + (10**15 * np.arange(60) + 123_456_789).astype(
        "m8[ns]"
    )
    texts = [np.datetime_as_string(t, ["m", "s", "ms", "ns"][i % 4]) for i, t in enumerate(stamps)]
    texts = [*(text + suffix for text in texts), "1971-02-03", "1971/02/04", "", None]
    columns, matrix = learn(texts)
    assert_array_equal(matrix[:, 0], [columns.read({"when": text}).item() for text in texts])
    with pytest.raises(ValueError, match=r"'when'.*2024-02-30"):
        columns.read({"when": [*texts, "2024-02-30"]})
