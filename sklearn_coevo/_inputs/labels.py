"""Reads class labels, in their own type."""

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
