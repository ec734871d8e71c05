"""Turns `monotonic_cst` into a direction for each column, and then for each feature."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._rbf.monotone import FeatureConstraints
from .encoding.features import Features
from .reading.columns import Category, Time
from .reading.table import Columns, label


def read_directions(monotonic_cst: Any, columns: Columns) -> np.ndarray:
    """Return 1, -1 or 0 for each column."""
    n_columns, names = len(columns.types), columns.names
    if monotonic_cst is None:
        return np.zeros(n_columns, np.int8)
    if hasattr(monotonic_cst, "to_dict") and any(type(key) is str for key in monotonic_cst.index):
        monotonic_cst = monotonic_cst.to_dict()  # a pandas series by name
    if isinstance(monotonic_cst, Mapping):
        if unknown := set(monotonic_cst).difference(names or ()):
            reason = "has no such column" if names else "has no column names"
            raise ValueError(f"monotonic_cst names {sorted(unknown, key=str)}, but X {reason}.")
        monotonic_cst = [monotonic_cst.get(name, 0) for name in names or range(n_columns)]
    given = np.asarray(monotonic_cst, dtype=object)
    if given.shape != (n_columns,) or not all(one in (-1, 0, 1) for one in given):
        raise ValueError(
            f"monotonic_cst must give 1, -1 or 0 for each of the {n_columns} columns of X, or be "
            f"a dict of these by column name; got {monotonic_cst!r:.200}."
        )
    for j in np.flatnonzero(given).tolist():
        if isinstance(columns.types[j], Category | Time):
            raise ValueError(
                f"{label(names, j)} holds categories or times of day, but monotonic_cst takes only "
                "numbers and dates. Give it as numbers, or drop its constraint."
            )
    return given.astype(np.int8)


def feature_constraints(by_column: np.ndarray, features: Features) -> FeatureConstraints | None:
    """Constrain the increasing maps of these columns. Their gaps and cycles stay free."""
    if not by_column.any():
        return None
    source, by_column = features.preprocessor.source, by_column.copy()
    for j in np.flatnonzero(by_column):  # of equal columns, only the first has features
        first = features.preprocessor.original[j]
        by_column[first] = by_column[first] or by_column[j]
    signs, ends = np.zeros(len(source), np.int8), np.zeros((2, len(source)), np.float32)
    for encoder in features.increasing:
        signs[encoder.places] = by_column[encoder.source]
        # Networks learn in float32, whose rounding must not move an end inwards.
        margins = np.array([[-1], [1]]) * (encoder.reach.T + 1e-4)
        ends[:, encoder.places] = encoder.edges[:, :, 0] + margins
    return FeatureConstraints(signs, ends)
