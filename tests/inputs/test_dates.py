import os
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_coevo._inputs.reading.columns import Date, Duration, Time
from sklearn_coevo._inputs.reading.table import Columns, learn_columns

PARIS = ZoneInfo("Europe/Paris")


def learn(values):
    return learn_columns(pd.DataFrame({"when": values}), np.ones(len(values)))


@pytest.mark.parametrize(
    ("value", "column_type", "days"),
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
def test_known_values(value, column_type, days, repeats):
    columns, matrix = learn([value, None] * repeats)
    assert columns.types == [column_type]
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
    ("zone", "start"),
    [
        ("Europe/Paris", "2040-10-27"),  # past the tables of pytz and pyarrow
        ("Europe/Paris", "2150-03-28"),  # and past those of polars
        ("Europe/Paris", "1911-03-09"),  # the clocks were 9 minutes and 21 seconds ahead
        ("Australia/Lord_Howe", "2024-04-05"),  # they go back by half an hour
        ("Pacific/Apia", "2011-12-29"),  # a whole day is skipped
    ],
)
def test_every_container_follows_pythons_clock(zone, start):
    utc = pd.date_range(start, periods=150, freq="30min", tz=UTC)
    local = [moment.astimezone(ZoneInfo(zone)) for moment in utc.to_pydatetime()]
    days = [(moment.replace(tzinfo=None) - datetime(1970, 1, 1)) / timedelta(1) for moment in local]
    assert len({moment.utcoffset() for moment in local}) == 2
    frame = pd.DataFrame({"when": utc.tz_convert(zone)})
    for table in (frame, pl.from_pandas(frame), pa.table(frame), {"when": local}):
        columns, matrix = learn_columns(table, np.ones(150))
        assert columns.types == [Date(zone)]
        assert_array_equal(matrix.ravel(), days)


def test_the_last_date_has_a_wall_clock():
    last = datetime(9999, 12, 31, 23, 30, tzinfo=UTC)  # a common stand-in for "never"
    columns = Columns(["when"], [Date("Europe/Paris")])
    days = (last - datetime(1970, 1, 1, tzinfo=UTC) + timedelta(hours=1)) / timedelta(1)
    for table in ({"when": last}, pa.table({"when": [last]})):
        assert columns.read(table).item() == days


WITHOUT_ZONES = """
import sys
sys.modules.update(tzdata=None)
from datetime import datetime
import numpy as np, polars as pl, pyarrow as pa
from sklearn_coevo._inputs.reading.table import learn_columns

noon = np.array(["1970-01-02T12"], "M8[us]")
def arrow(zone):
    return pa.table({"when": pa.array(noon).cast(pa.timestamp("us", zone))})

for table, days in [
    ({"when": "1970-01-02T12:00Z"}, 1.5),
    ({"when": datetime.fromisoformat("1970-01-02T18:00+06:00")}, 1.5),
    (arrow("UTC"), 1.5),
    (arrow("+06:00"), 1.5),
    (pl.from_arrow(arrow("UTC")), 1.5),
    (pl.from_arrow(arrow("Etc/GMT-6")), 1.5),
]:
    columns, matrix = learn_columns(table, np.ones(1))
    assert matrix.item() == days
    assert columns.restore(matrix).item().timestamp() == 1.5 * 86_400
    assert columns.read(arrow("Asia/Tokyo")).item() == days
    assert learn_columns(table, np.ones(1), [0])[0].read(arrow("UTC")).item() == 0
try:
    learn_columns(arrow("Asia/Tokyo"), np.ones(1))
except ValueError as error:
    print(error)
"""


def test_utc_and_offsets_need_no_zone_database():
    environment = os.environ | {"PYTHONTZPATH": ""}
    said = subprocess.check_output(
        [sys.executable, "-c", WITHOUT_ZONES], env=environment, text=True
    )
    assert "'Asia/Tokyo'" in said
    assert "pip install tzdata" in said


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
def test_column_types_are_not_mistaken_for_each_other(n_rows):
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


def test_a_fixed_offset_is_learned_alike_from_every_library():
    frame = pd.DataFrame({"when": pd.date_range("2024-01-01 23:00+02:00", periods=3, freq="h")})
    zoned = pl.from_pandas(frame).with_columns(pl.col("when").dt.convert_time_zone("Etc/GMT-2"))
    for X in (frame, pa.table(frame), zoned):
        hours = 24 * (learn_columns(X, np.ones(3))[1][:, 0] % 1)
        assert hours.round().tolist() == [21, 22, 23]
