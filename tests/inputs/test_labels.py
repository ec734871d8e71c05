import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from sklearn_coevo._inputs.reading.vectors import read_labels, read_values

CONTAINERS = [
    list,
    lambda y: pd.Series(y, dtype=object),
    lambda y: pd.Series(y, dtype="category"),
    lambda y: pd.Series(y).convert_dtypes(),
    lambda y: pd.Series(y).convert_dtypes(dtype_backend="pyarrow"),
    pl.Series,
    lambda y: pa.chunked_array([y]),
    lambda y: pa.array(y).dictionary_encode(),
    lambda y: pa.chunked_array([y]).dictionary_encode(),
]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("y", [[True, False, True], [3, 2**60 + 1, 3], ["b", "NA", "b"]])
def test_labels_keep_their_type(container, y):
    assert repr(read_labels(container(y)).tolist()) == repr(y)
    with pytest.raises(ValueError, match=r"missing|NaN"):
        read_labels(container([*y, None]))


@pytest.mark.parametrize("y", [None, [0.5, 1.5], np.array([1, "a"], dtype=object), np.eye(2)])
def test_bad_labels_are_named(y):
    with pytest.raises(ValueError, match="y_val"):
        read_labels(y, "y_val")


@pytest.mark.parametrize("container", [np.asarray, pd.Series, pd.DataFrame, pl.Series, pa.array])
@pytest.mark.parametrize("dtype", ["m8[ms]", "M8[ms]"])
def test_dates_and_durations_are_refused_as_a_regression_target(container, dtype):
    with pytest.raises(ValueError, match="dates or durations"):
        read_values(container(np.array([1, "NaT", 3], dtype=dtype)))


def test_dates_with_a_zone_are_refused_as_a_regression_target():
    with pytest.raises(ValueError, match="dates or durations"):
        read_values(pd.Series(pd.to_datetime([None, "2024-01-01"], utc=True)))


def test_labels_of_mixed_types_are_refused_in_a_list_too():
    with pytest.raises(ValueError, match="mixed types"):
        read_labels([1, "a", 1, "1"])
