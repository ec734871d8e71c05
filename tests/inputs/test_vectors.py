"""Targets, weights and groups, on their way to the fit and to the user's splitter."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold

from tests.inputs.prepared import prepare

X = np.arange(24.0).reshape(12, 2)
NUMBERS = [30, 10, 20] * 4
CONTAINERS = {
    "list": list,
    "objects": lambda v: np.array(v, dtype=object),
    "masked": lambda v: np.ma.masked_equal([-1 if n is None else n for n in v], -1),
    "nullable": lambda v: pd.Series(v, dtype="Int64"),
    "extension array": lambda v: pd.array(v, dtype="Int64"),
    "category": lambda v: pd.Series(v, dtype="category"),
    "polars": pl.Series,
    "dictionary": lambda v: pa.chunked_array([v]).dictionary_encode(),
}
TABLES = {
    "rows": lambda v: [[n] for n in v],
    "pandas frame": lambda v: pd.DataFrame({"a": v}).convert_dtypes(),
    "polars frame": lambda v: pl.DataFrame({"a": v}),
    "arrow table": lambda v: pa.table({"a": pa.chunked_array([v]).dictionary_encode()}),
}


class Spy(KFold):
    def split(self, X, y=None, groups=None):
        self.y, self.groups = y, groups
        return super().split(X)


@pytest.mark.parametrize("container", CONTAINERS | TABLES)
def test_a_gap_is_refused_by_name(container):
    values = (CONTAINERS | TABLES)[container]([*NUMBERS[:5], None, *NUMBERS[6:]])
    for classifies in (False, True):
        for name in ("y", "y_val", "sample_weight", "groups"):
            arguments = {"y": NUMBERS, "X_val": X, "y_val": NUMBERS, name: values}
            with pytest.raises(ValueError, match=f"^{name} .*missing value in 1 .* row 5"):
                prepare(X, classifies=classifies, **arguments)


@pytest.mark.parametrize("container", CONTAINERS | TABLES)
def test_a_splitter_gets_flat_arrays_of_the_users_values(container):
    values, spy = (CONTAINERS | TABLES)[container](sorted(NUMBERS)), Spy(3)
    prepare(X, values, groups=values, cv=spy)
    for seen in (spy.y, spy.groups):
        assert type(seen) is np.ndarray
        assert_array_equal(seen, np.sort(NUMBERS), strict=True)


@pytest.mark.parametrize("zone", [None, ZoneInfo("Asia/Tokyo")])
def test_dates_as_groups_keep_their_values(zone):
    days, spy = [datetime(2024, 1, day, tzinfo=zone) for day in sorted(NUMBERS)[::-1]], Spy(3)
    prepare(X, NUMBERS, groups=pd.Series(days), cv=spy)
    assert pd.Series(spy.groups).tolist() == days
    assert pd.Series(spy.groups).dt.day.tolist() == sorted(NUMBERS)[::-1]


def test_groups_in_a_column_are_kept_whole():
    data = prepare(X, X[:, 0], groups=np.c_[NUMBERS], cv=2)
    for training, test in data.splits:
        assert len(training) + len(test) == 12
        assert set(data.split_groups[training]).isdisjoint(data.split_groups[test])


@pytest.mark.parametrize("labels", [[1, 2, 3], [False, True], ["a", "b"]])
def test_labels_of_object_type_are_stratified(labels):
    y = np.array(labels, dtype=object).repeat(12 // len(labels))
    data = prepare(X, y, classifies=True, cv=3)
    for _, test in data.splits:
        assert len(set(data.rows.targets[test])) == len(labels)
