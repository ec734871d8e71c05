"""Whatever the user passes -> a float matrix with one column for each of the user's.

A categorical column holds the places of its values in ``Columns.levels``, and ``UNKNOWN``
for a rare or unseen category. NaN is a gap, and nothing is infinite.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from .cells import (
    UNKNOWN,
    Level,
    factorize,
    holds_plain_numbers,
    infinity_error,
    to_codes,
    to_levels,
    to_numbers,
)
from .containers import (
    Cells,
    as_floats,
    as_table,
    column_names,
    has_categorical_dtype,
    iter_columns,
)
from .levels import common_levels, is_coarse
from .rows import BLOCK_CELLS, distinct_rows
from .text_numbers import look_like_numbers


@dataclass(frozen=True)
class Columns:
    """How to read each of the user's columns."""

    names: list[str] | None
    levels: list[list[Level] | None]  # the common categories, sorted; None for numbers
    decimal_marks: list[str]  # where numbers came as text that showed one; otherwise ""
    all_numeric: bool

    def read(self, X: Any, estimator: Any = None) -> np.ndarray:
        """Return ``X`` as a float matrix, which may be ``X`` itself: never write to it.

        Given the fitted ``estimator``, check feature names and counts as scikit-learn does.
        """
        table = as_table(X)
        if table.shape[1] != len(self.levels) or column_names(table) != self.names:
            if estimator is not None:
                validate_data(estimator, table, reset=False, skip_check_array=True)
            if table.shape[1] != len(self.levels):
                raise ValueError(
                    f"X has {table.shape[1]} features, but the model is expecting "
                    f"{len(self.levels)} features as input."
                )
        matrix = as_floats(table) if self.all_numeric else None
        if matrix is None:
            matrix = _empty_matrix(table)
            for j, cells in enumerate(iter_columns(table)):
                matrix[:, j] = self._read_column(cells, j)
        _refuse_infinity(matrix, self.names)
        return matrix

    def restore(self, matrix: np.ndarray) -> np.ndarray:
        """Replace codes by their categories, and by None where there is none to name.

        The result has dtype object if any column is categorical.
        """
        if self.all_numeric:
            return matrix
        restored = matrix.astype(object)
        for j, levels in enumerate(self.levels):
            if levels is not None:
                restored[:, j] = [levels[int(code)] if code >= 0 else None for code in matrix[:, j]]
        return restored

    def _read_column(self, cells: Cells, j: int) -> Cells:
        levels = self.levels[j]
        if levels is None and holds_plain_numbers(cells):
            return cells
        label = _label(self.names, j)
        values, places = factorize(cells, label)
        if levels is None:
            return to_numbers(values, label, self.decimal_marks[j])[0][places]
        return to_codes(values, levels)[places]


def learn_columns(
    X: Any, y: np.ndarray, weights: np.ndarray, categorical_features: Any = "from_dtype"
) -> tuple[Columns, np.ndarray]:
    """Return how to read tables like ``X``, and what ``Columns.read(X)`` would give.

    The 2-d float ``y`` and the checked ``weights`` serve to count each category on distinct
    rows. Text and categorical dtypes are categories unless ``categorical_features`` is None.
    """
    table = as_table(X)
    n_rows, n_columns = table.shape
    if n_rows != len(y):
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {n_rows} rows "
            f"and y has {len(y)}."
        )
    names = column_names(table)
    declared = _declared_categorical(categorical_features, table, names)
    levels: list[list[Level] | None] = [None] * n_columns
    marks = [""] * n_columns
    matrix = None if declared.any() else as_floats(table)
    if matrix is None:
        matrix = _empty_matrix(table)
        for j, cells in enumerate(iter_columns(table)):
            matrix[:, j], levels[j], marks[j] = _learn_column(
                cells, _label(names, j), weights, declared[j], categorical_features is not None
            )
    _refuse_infinity(matrix, names)
    all_numeric = all(column is None for column in levels)
    if not all_numeric:
        _forget_rare_levels(matrix, levels, y, weights)
    return Columns(names, levels, marks, all_numeric), matrix


def _learn_column(
    cells: Cells, label: str, weights: np.ndarray, is_declared: bool, allow_text: bool
) -> tuple[Cells, list[Level] | None, str]:
    """Return the column as numbers or codes, all its levels, and its decimal mark."""
    if not is_declared and holds_plain_numbers(cells):
        numbers = np.asarray(cells, dtype=float)
        # An empty column has no kind, so whatever it holds later is accepted as unknown.
        return numbers, [] if allow_text and np.isnan(numbers).all() else None, ""
    values, places = factorize(cells, label)
    has_weight = np.bincount(places, weights, len(values)) > 0
    seen = [v for v, keep in zip(values, has_weight, strict=True) if keep and v is not None]
    if not is_declared:
        texts = list(dict.fromkeys(value for value in seen if isinstance(value, str)))
        has_numbers = not all(isinstance(value, str) for value in seen)
        if has_numbers or not allow_text or look_like_numbers(texts):
            numbers, mark = to_numbers(values, label)
            return numbers[places], None, mark
    levels = to_levels(list(seen))
    return to_codes(values, levels)[places], levels, ""


def _forget_rare_levels(
    matrix: np.ndarray, levels: list[list[Level] | None], y: np.ndarray, weights: np.ndarray
) -> None:
    """Drop rare levels from ``levels`` and renumber the codes in ``matrix``, in place."""
    rows = distinct_rows(matrix, y, weights)
    coarse = is_coarse(matrix, [j for j, column in enumerate(levels) if column is None], rows)
    for j, column in enumerate(levels):
        if column:
            codes = matrix[:, j]
            common = common_levels(codes[rows.indices], rows.weights, len(column), coarse)
            renumbered = np.full(len(column), UNKNOWN)
            renumbered[common] = np.arange(len(common))
            is_known = codes >= 0
            codes[is_known] = renumbered[codes[is_known].astype(np.intp)]
            levels[j] = [column[code] for code in common]


def _declared_categorical(features: Any, table: Any, names: list[str] | None) -> np.ndarray:
    """Return the mask of columns that are categorical whatever they hold."""
    n_columns = table.shape[1]
    if features is None:
        return np.zeros(n_columns, dtype=bool)
    declared = np.array(has_categorical_dtype(table))
    if isinstance(features, str) and features == "from_dtype":
        return declared
    chosen = np.asarray(features)
    if chosen.dtype.kind == "O" and chosen.ndim == 1:
        chosen = np.array(chosen.tolist())
    if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "biuU"):
        raise ValueError(
            "categorical_features must be 'from_dtype', None, or a list of column indices, of "
            f"column names or of one boolean for each column; got {features!r}."
        )
    if not chosen.size:
        return declared
    if chosen.dtype.kind == "U":
        absent = [name for name in chosen.tolist() if name not in (names or [])]
        if absent:
            known = f"its columns are {names}" if names else "it has no column names: use indices"
            raise ValueError(f"categorical_features names {absent}, which X lacks; {known}.")
        chosen = np.isin(names or [], chosen)
    elif chosen.dtype.kind == "b" and len(chosen) != n_columns:
        raise ValueError(
            f"categorical_features as a boolean mask needs {n_columns} entries, one for each "
            f"column of X; got {len(chosen)}."
        )
    elif chosen.dtype.kind != "b" and (chosen.min() < 0 or chosen.max() >= n_columns):
        raise ValueError(
            f"categorical_features as indices must lie in 0..{n_columns - 1}; got {features!r}."
        )
    declared[chosen] = True
    return declared


def _empty_matrix(table: Any) -> np.ndarray:
    is_single = isinstance(table, np.ndarray) and table.dtype == np.float32
    return np.empty(table.shape, dtype=np.float32 if is_single else np.float64, order="F")


def _refuse_infinity(matrix: np.ndarray, names: list[str] | None) -> None:
    step = max(1, 16 * BLOCK_CELLS // matrix.shape[1])
    for start in range(0, len(matrix), step):
        is_infinite = np.isinf(matrix[start : start + step])
        if np.count_nonzero(is_infinite):
            raise infinity_error(_label(names, int(is_infinite.any(axis=0).argmax())))


def _label(names: list[str] | None, j: int) -> str:
    return f"Column {names[j] if names else j!r} of X"
