"""A value is read the same in any batch, container and unit of time."""

from datetime import UTC, date, datetime, time, timedelta
from itertools import combinations
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_coevo import CoevoRBFRegressor
from sklearn_coevo._inputs.reading.columns import Category, Number
from sklearn_coevo._inputs.reading.table import Columns, learn_columns

PARIS = ZoneInfo("Europe/Paris")
# Training sees the first three values of each column, and the gap.
VALUES = {
    "float": [0.1, -2.5, 3.0, 1e9],
    "int": [7, -1, 2**40, 8],
    "flag": [True, False, True, False],
    "text": ["a", "b c", "é", "new"],
    "day": [date(2024, 2, 29), date(1960, 1, 1), date(2200, 7, 1), date(2024, 3, 1)],
    "moment": [datetime(year, 5, 6, 7, 8, 9, 123_000) for year in (2024, 1969, 2250, 2000)],
    "zoned": [
        datetime(2040, 10, 28, 2, 30, tzinfo=PARIS),
        datetime(2040, 10, 28, 2, 30, tzinfo=PARIS, fold=1),
        datetime(2024, 1, 1, tzinfo=PARIS),
        datetime(2150, 7, 1, 12, tzinfo=PARIS),
    ],
    "length": [timedelta(7), timedelta(hours=1), timedelta(milliseconds=-1500), timedelta(1)],
    "time": [time(1), time(13, 45, 1, 500), time(0), time(23)],
    "band": [pd.Interval(*ends) for ends in [(0, 18), (18, 65), (65, 99), (99, 120)]],
}
GAP = 4  # a row is given by the place of each of its cells in VALUES


def cells_of(rows):
    by_column = zip(VALUES.items(), np.transpose(rows), strict=True)
    return {name: [[*values, None][k] for k in places] for (name, values), places in by_column}


def in_unit(table, unit):
    types = {
        "moment": pa.timestamp(unit),
        "zoned": pa.timestamp(unit, "Asia/Tokyo"),
        "length": pa.duration(unit),
    }
    return pa.table({n: table[n].cast(types.get(n, table[n].type)) for n in table.column_names})


def containers(rows):
    cells = cells_of(rows)
    bands = pd.Categorical(cells["band"], pd.IntervalIndex(VALUES["band"]))
    # polars has no intervals. Its own `cut` gives them as text.
    arrow = pa.table(cells | {"band": [band and str(band) for band in cells["band"]]})
    frame = in_unit(arrow, "ns").to_pandas().assign(band=bands)
    return [
        cells,
        pd.DataFrame(cells, dtype=object),
        frame,
        frame.astype(object),
        frame.astype("category"),
        frame.convert_dtypes(),
        in_unit(arrow, "ms").to_pandas(types_mapper=pd.ArrowDtype),
        pa.table(frame),
        pa.concat_tables([arrow[:1], arrow[1:]]),
        pa.table({name: arrow[name].dictionary_encode() for name in cells}),
        pl.from_arrow(in_unit(arrow, "ms")),
        pl.from_arrow(in_unit(arrow, "ns")).with_columns(pl.col("text").cast(pl.Categorical)),
    ]


@pytest.fixture(scope="module", params=["from_dtype", list(VALUES)], ids=["measured", "declared"])
def model(request):
    rows = np.random.default_rng(0).choice([0, 1, 2, GAP], (200, len(VALUES)))
    params = {"n_neurons": 6, "n_generations": 1, "n_islands": 1, "random_state": 0}
    model = CoevoRBFRegressor(categorical_features=request.param, **params)
    return model.fit(cells_of(rows), rows.sum(axis=1))


ROWS = st.lists(st.tuples(*[st.integers(0, GAP)] * len(VALUES)), min_size=1, max_size=5)


@settings(max_examples=10, derandomize=True, deadline=None, phases=[Phase.generate])
@given(rows=ROWS, repeats=st.sampled_from([1, 40]))
def test_a_rows_prediction_depends_on_neither_its_batch_nor_its_container(model, rows, repeats):
    alone = [model.predict(cells_of([row])).item() for row in rows]
    for table in containers(rows * repeats):
        assert_allclose(model.predict(table), alone * repeats, rtol=1e-9)


def test_every_container_gives_the_same_levels_and_keeps_them_apart():
    rows = np.tile([[0], [1], [2], [GAP]], (2, len(VALUES)))
    learnt = [learn_columns(table, np.ones(8), list(VALUES)) for table in containers(rows)]
    for columns, matrix in learnt:
        assert columns == learnt[0][0]
        n_levels = [len(column_type.levels) for column_type in columns.types]
        assert n_levels == [3, 3, 2, 3, 3, 3, 3, 3, 3, 3]
        assert_array_equal(matrix, learnt[0][1])
        assert_array_equal(np.isnan(matrix), rows == GAP)
        assert np.nanmin(matrix) == 0


@pytest.mark.parametrize(
    ("value", "texts"),
    [
        (timedelta(7), ["7 days, 0:00:00", "7 days 00:00:00", "7 days"]),
        (timedelta(hours=1), ["1:00:00", "0 days 01:00:00"]),
        (timedelta(hours=-1), ["-1 day, 23:00:00", "-1 days +23:00:00"]),
        (pd.Timedelta(-1500), ["-1 day, 23:59:59.999998", "-1 days +23:59:59.999998500"]),
        (pd.Timestamp(1500), ["1970-01-01 00:00:00.000001", "1970-01-01 00:00:00.000001500"]),
        (datetime(2024, 10, 27, 2, 30, tzinfo=PARIS), ["2024-10-27 02:30:00+02:00"]),
        (datetime(2024, 10, 27, 1, 30, tzinfo=UTC), ["2024-10-27 02:30:00+01:00"]),
        (pd.Interval(0, 18), ["(0, 18]", "(0.0, 18.0]"]),
        (pd.Interval(-np.inf, 2.0, "left"), ["[-inf, 2.0)"]),
        (pd.Interval(pd.Timedelta(0), pd.Timedelta("1D")), ["(0 days 00:00:00, 1 days 00:00:00]"]),
        (pd.Interval(pd.Timedelta("1D"), pd.Timedelta("2D")), ["(1 days, 2 days]"]),
        (pd.Interval(pd.Timestamp("2024"), pd.Timestamp("2025")), ["(2024-01-01, 2025-01-01]"]),
    ],
    ids=str,
)
def test_a_saved_level_is_found_in_any_spelling(value, texts):
    for text in texts:
        columns = Columns(["level"], [Category([text, "[0, 18]", "8 days 00:00:00"])])
        for dtype in (None, object, "category"):
            frame = pd.DataFrame({"level": pd.Series([value, None], dtype=dtype)})
            assert_array_equal(columns.read(frame).ravel(), [0, np.nan])


def test_numbers_of_any_two_dtypes_keep_their_values():
    ends = {bool: True, "i1": -128, "u2": 65_535, "i4": 2**24 + 1, "u8": 2**63, "f4": 0.5}
    columns = Columns(["a", "b"], [Number(), Number()])
    for pair in combinations(ends, 2):
        for last in (0, None):
            second = pa.array([ends[pair[1]], last], pa.from_numpy_dtype(pair[1]))
            first = pa.array([ends[pair[0]], None], pa.from_numpy_dtype(pair[0]))
            table = pa.table([first, second], names=["a", "b"])
            expected = [[ends[t] for t in pair], [np.nan, np.nan if last is None else 0]]
            backed = table.to_pandas(types_mapper=pd.ArrowDtype)
            nullable = table.to_pandas().astype({"a": "Float64"})
            for frame in (table, pl.from_arrow(table), table.to_pandas(), backed, nullable):
                assert_array_equal(columns.read(frame), np.array(expected, float))


def test_a_long_code_is_not_rounded_by_its_neighbours():
    columns = Columns(None, [Category([2**60, 2**60 + 1]), Number()])
    masked = np.ma.masked_equal([[2**60 + 1, 9]], 9)
    for rows in ([[2**60 + 1, 0.5]], masked):
        assert columns.read(rows)[0, 0] == 1
