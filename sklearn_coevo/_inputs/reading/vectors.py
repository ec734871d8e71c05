"""Reads what comes beside the table: targets, weights and groups."""

from datetime import date, timedelta
from numbers import Number
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .cells import is_gap
from .containers import as_array, as_column, as_frame
from .frames import LIBRARIES
from .series import Column, Instants


def read_array(values: Any) -> np.ndarray:
    """Return the user's own values, from any container that a column of X can come in.

    A gap raises a ValueError, to which the caller adds the argument's name.
    """
    values, library = as_frame(values)
    # NumPy alone would miss gaps: a masked cell, or a null in a dictionary, would become a value.
    if library:
        columns = library.series(values)
    elif any(one.owns_series(values) for one in LIBRARIES):
        columns = [values]
    else:
        table = np.atleast_1d(as_array(values, "It"))
        columns = table.reshape(len(table), -1).T if table.size else []
    for column in columns:
        _refuse_gaps(as_column(column))
    array = as_array(values, "It") if isinstance(values, list | tuple) else np.asarray(values)
    # scikit-learn takes numbers for classes only in an array of numbers.
    if array.dtype == object and all(isinstance(v, Number | np.bool_) for v in array.flat):
        return np.array(array.tolist())
    return array


def read_labels(y: Any, name: str = "y") -> np.ndarray:
    """Return class labels in one dimension."""
    _require(y, name)
    try:
        labels = column_or_1d(read_array(y), warn=True)
        if labels.dtype == object and len({isinstance(v, str) for v in set(labels)}) > 1:
            raise ValueError("It has labels of mixed types.")
        check_array(labels, ensure_2d=False, dtype=None, input_name=name)
        check_classification_targets(labels)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold one class label for each row. {error}") from error
    return labels


def read_values(y: Any, name: str = "y") -> np.ndarray:
    """Return a regression target as finite floats, in one or two dimensions."""
    _require(y, name)
    try:
        return check_array(_read_numbers(y), ensure_2d=False, dtype=np.float64, input_name=name)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold finite numbers. {error}") from error


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """Return a new float64 array with one valid weight for each row."""
    if sample_weight is None:
        return np.ones(n_rows)
    try:
        given = _read_numbers(sample_weight)
        weights = check_array(
            given if given.ndim else np.full(n_rows, given),
            ensure_2d=False,
            allow_nd=True,
            dtype=np.float64,
            copy=True,
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold finite real numbers. {error}") from error
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}: one per row."
        )
    if weights.min() < 0:
        raise ValueError("Negative values in data passed to `sample_weight`; weights must be >= 0.")
    if not weights.any():
        raise ValueError(
            "sample_weight is zero for every row; at least one weight must be positive."
        )
    return weights


def read_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """Return a number for each row's group."""
    if groups is None:
        return None
    try:
        labels = read_array(groups)
    except (TypeError, ValueError) as error:
        raise ValueError(f"groups must name a group for each row. {error}") from error
    if labels.shape not in [(n_rows,), (n_rows, 1)]:
        raise ValueError(
            f"groups must have one entry for each of {n_rows} rows; got the shape {labels.shape}."
        )
    try:
        names, numbers = np.unique(labels.ravel(), return_inverse=True)
    except TypeError as error:
        raise ValueError("groups has entries of mixed types.") from error
    if len(names) < 2:
        raise ValueError("groups needs at least two groups, so that one can be held out.")
    return numbers


def _require(y: Any, name: str) -> None:
    if y is None:
        raise ValueError(f"This estimator requires {name} to be passed, but the target y is None.")


def _read_numbers(values: Any) -> np.ndarray:
    # As floats, dates and durations would be ticks of an unnamed unit. This comes before the
    # refusal of gaps, since filling them would not help.
    first_row = np.atleast_1d(as_array(values, "It"))[:1].flat
    if any(isinstance(v, date | timedelta | np.datetime64 | np.timedelta64) for v in first_row):
        raise ValueError("It holds dates or durations: convert them to seconds or days.")
    return read_array(values)


def _refuse_gaps(column: Column) -> None:
    cells, places = column
    if isinstance(cells, list):
        is_missing = np.array([is_gap(cell) for cell in cells], dtype=bool)
        is_missing = is_missing if places is None else is_missing[places]
    else:
        is_missing = np.isnan(cells.utc if isinstance(cells, Instants) else cells)
    if is_missing.any():
        raise ValueError(
            f"It contains NaN or another missing value in {is_missing.sum():,} of its rows, first "
            f"in row {is_missing.argmax()}. Drop these rows, or fill them in."
        )
