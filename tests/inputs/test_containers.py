from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sklearn_coevo._inputs.reading.table import learn_columns

MOMENTS = st.datetimes(datetime(1980, 1, 1), datetime(2035, 1, 1))
CELLS = {
    "float": st.floats(-1e9, 1e9),
    "int": st.integers(-(2**40), 2**40),
    "flag": st.booleans(),
    "text": st.sampled_from(["a", " a", "b", "NA", "", "é"]),
    "code": st.sampled_from(["007", "07", "010"]),
    "day": MOMENTS.map(datetime.date),
    "moment": MOMENTS,
    "iso": MOMENTS.map(datetime.isoformat),
    "zoned": MOMENTS.map(lambda m: m.replace(tzinfo=UTC).astimezone(ZoneInfo("Europe/Paris"))),
    "time": MOMENTS.map(datetime.time),
    "length": st.timedeltas(timedelta(-999), timedelta(999)),
}
ROWS = st.lists(st.tuples(*(st.none() | cell for cell in CELLS.values())), min_size=1, max_size=5)


def containers(rows):
    data = dict(zip(CELLS, map(list, zip(*rows, strict=True)), strict=True))
    arrow = pa.table(data)
    nanoseconds = arrow.set_column(6, "moment", arrow["moment"].cast(pa.timestamp("ns")))
    return [
        rows,
        pd.DataFrame(data),
        pd.DataFrame(data, dtype=object),
        pd.DataFrame(data).convert_dtypes(),
        arrow.to_pandas(types_mapper=pd.ArrowDtype),
        nanoseconds.to_pandas(),
        pa.concat_tables([arrow[:1], arrow[1:]]),
        pl.from_arrow(nanoseconds),
    ]


@settings(max_examples=15, derandomize=True, deadline=None, phases=[Phase.generate])
@given(ROWS, st.sampled_from([1, 33]))
def test_neither_the_container_nor_the_other_rows_matter(rows, repeats):
    weights = np.arange(len(rows) * repeats) != 1
    first, expected = learn_columns(rows * repeats, weights)
    for table in containers(rows * repeats):
        columns, matrix = learn_columns(table, weights)
        assert columns.types == first.types
        assert_array_equal(matrix, expected)
        assert_array_equal(columns.read(table), expected)
        for i, row in enumerate(rows):
            assert_array_equal(columns.read(table[i : i + 1]), expected[[i]])
            assert_array_equal(columns.read(dict(zip(CELLS, row, strict=True))), expected[[i]])
