"""Reads what comes beside the table: targets, weights and groups."""

from datetime import date, timedelta
from typing import Any

import numpy as np
from narwhals.dependencies import is_pyarrow_chunked_array
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .cells import is_gap


def read_labels(y: Any, name: str = "y") -> np.ndarray:
    """Return class labels in one dimension."""
    if y is None:
        raise ValueError(f"This estimator requires {name} to be passed, but the target y is None.")
    try:
        if is_pyarrow_chunked_array(y):  # NumPy would read a gap in a dictionary as a label
            y = y.to_pylist()
        # Given the series itself, scikit-learn would make floats of nullable booleans and ints.
        labels = column_or_1d(np.asarray(y), warn=True)
        if labels.dtype == object:
            distinct = set(labels)
            if any(map(is_gap, distinct)) or len({isinstance(v, str) for v in distinct}) > 1:
                raise ValueError("It has missing labels, or labels of mixed types.")
            if not any(isinstance(value, str) for value in distinct):
                labels = np.array(labels.tolist())
        check_array(labels, ensure_2d=False, dtype=None, input_name=name)
        check_classification_targets(labels)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold one class label for each row. {error}") from error
    return labels


def _require(y: Any, name: str) -> None:
    if y is None:
        raise ValueError(f"This estimator requires {name} to be passed, but the target y is None.")


def read_values(y: Any, name: str = "y") -> np.ndarray:
    """Return a regression target as finite floats, in one or two dimensions."""
    _require(y, name)
    try:
        # As floats these would be ticks of an unnamed unit, and a gap would be -9e18 of them.
        first_row = np.atleast_1d(np.asarray(y))[:1].flat
        if any(isinstance(v, date | timedelta | np.datetime64 | np.timedelta64) for v in first_row):
            raise ValueError("It holds dates or durations: convert them to seconds or days.")
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name=name)
    except ValueError as error:
        raise ValueError(f"{name} must hold finite numbers. {error}") from error


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """Return a new float64 array with one valid weight for each row."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}: one per row."
        )
    try:
        weights = check_array(
            weights, ensure_2d=False, dtype=np.float64, ensure_all_finite=False, copy=True
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold real numbers: {error}") from error
    if not np.isfinite(weights).all():
        raise ValueError("sample_weight contains NaN or infinity; weights must be finite.")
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
    labels = column_or_1d(np.asarray(groups))
    if len(labels) != n_rows:
        raise ValueError(
            f"groups must have one entry for each of {n_rows} rows; got {len(labels)}."
        )
    try:
        if (labels != labels).any():
            raise TypeError
        names, numbers = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError("groups has missing entries, or entries of mixed types.") from error
    if len(names) < 2:
        raise ValueError("groups needs at least two groups, so that one can be held out.")
    return numbers
