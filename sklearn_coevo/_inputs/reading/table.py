"""Whatever the user passes -> a float matrix with one column for each of the user's.

Each column's type says what its floats mean. NaN is a gap, and nothing is infinite.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from .cells import infinity_error
from .columns import ColumnType, Number
from .containers import Table
from .detection import detect
from .series import Cells, Column, from_array

BLOCK_CELLS = 2**18


@dataclass(frozen=True)
class Columns:
    """How to read each of the user's columns."""

    names: list[str] | None
    types: list[ColumnType]

    def read(self, X: Any, estimator: Any = None, keep_sparse: bool = False) -> Any:
        """Return ``X`` as a float matrix, which may be ``X`` itself: never write to it.

        Given the fitted ``estimator``, name it in errors and warn if only one side has names.
        """
        if isinstance(X, dict) and self.names and X.keys() == set(self.names):
            X = {name: X[name] for name in self.names}
        table = Table(X, keep_sparse)
        if table.names != self.names or table.shape[1] != len(self.types):
            self._check_features(table, estimator)
        if sparse.issparse(table.data):
            return self._read_sparse(table.data)
        matrix = None if len(self.others) else table.floats()
        if matrix is None:
            matrix = np.empty(table.shape, order="F")
            for j, column in enumerate(table.columns()):
                matrix[:, j] = _read(self.types[j], column, label(self.names, j))
        return _refuse_infinity(matrix, self.names)

    def restore(self, matrix: np.ndarray) -> np.ndarray:
        """Return the user's values, as objects unless all are numbers; None where there is none."""
        if not len(self.others):
            return matrix
        restored = np.empty(matrix.shape, dtype=object)
        for j, column_type in enumerate(self.types):
            restored[:, j] = column_type.restore(matrix[:, j])
        return restored

    @cached_property
    def others(self) -> np.ndarray:
        """Return the columns that are not plain numbers."""
        return np.flatnonzero([type(column_type) is not Number for column_type in self.types])

    def _read_sparse(self, matrix: sparse.csr_array) -> sparse.csr_array:
        """Leave the numbers as they are stored, and read the other columns one by one."""
        if np.isinf(matrix.data).any():
            raise infinity_error(
                label(self.names, int(matrix.indices[np.isinf(matrix.data)].min()))
            )
        if not len(self.others):
            return matrix
        given = zip(self.others.tolist(), matrix[:, self.others].toarray().T, strict=True)
        read = [_read(self.types[j], from_array(own), label(self.names, j)) for j, own in given]
        places = np.arange(len(self.types))
        places[self.others] = len(places) + np.arange(len(read))
        both = sparse.hstack([matrix, sparse.csr_array(np.transpose(read))], format="csr")
        return both[:, places].sorted_indices()

    def _check_features(self, table: Table, estimator: Any) -> None:
        # In scikit-learn's words. Its own check does not know dicts, nor pyarrow in all versions.
        model = "the model" if estimator is None else type(estimator).__name__
        if table.names and self.names:
            given, fitted = set(table.names), set(self.names)
            odd = {
                "unseen at fit time": given - fitted,
                "seen at fit time, yet now missing": fitted - given,
            }
            details = "".join(
                f"Feature names {how}:\n" + "".join(f"- {name}\n" for name in sorted(names)[:5])
                for how, names in odd.items()
                if names
            )
            raise ValueError(
                "The feature names should match those that were passed during fit.\n"
                + (details or "Feature names must be in the same order as they were in fit.\n")
            )
        if estimator is not None and table.names != self.names:
            has, was = ("has", "without") if table.names else ("does not have valid", "with")
            message = f"X {has} feature names, but {model} was fitted {was} feature names"
            warnings.warn(message, stacklevel=4)
        if table.shape[1] != len(self.types):
            raise ValueError(
                f"X has {table.shape[1]} features, but {model} is expecting {len(self.types)} "
                "features as input."
            )


def learn_columns(
    X: Any, weights: np.ndarray, categorical_features: Any = "from_dtype", keep_sparse: bool = False
) -> tuple[Columns, Any]:
    """Return how to read tables like ``X``, and what ``Columns.read(X)`` would give.

    Only rows of positive weight count. If ``categorical_features`` is None, nothing is a category.
    """
    table = Table(X, keep_sparse)
    if table.shape[0] != len(weights):
        raise ValueError(
            "Found input variables with inconsistent numbers of samples: X has "
            f"{table.shape[0]} rows and y has {len(weights)}."
        )
    declared = _declared_categorical(categorical_features, table)
    rows = slice(None) if weights.all() else np.flatnonzero(weights)
    allows_categories, floats = categorical_features is not None, table.floats()
    types: list[ColumnType] = [Number()] * table.shape[1]
    if sparse.issparse(floats):
        for j in np.flatnonzero(declared).tolist():
            cells = from_array(floats[:, [j]].toarray().ravel())
            types[j] = detect(_cells_on(rows, cells), label(None, j), True, True)
        columns = Columns(None, types)
        return columns, columns._read_sparse(floats)
    if floats is not None and not declared.any():
        return Columns(table.names, types), _refuse_infinity(floats, table.names)
    matrix = np.empty(table.shape, order="F")
    for j, column in enumerate(table.columns()):
        name = label(table.names, j)
        types[j] = detect(_cells_on(rows, column), name, declared[j], allows_categories)
        matrix[:, j] = _read(types[j], column, name)
    return Columns(table.names, types), _refuse_infinity(matrix, table.names)


def note_features(estimator: Any, columns: Columns) -> None:
    """Set ``n_features_in_`` and ``feature_names_in_``, as scikit-learn does when fitting."""
    estimator.n_features_in_ = len(columns.types)
    vars(estimator).pop("feature_names_in_", None)
    if columns.names:
        estimator.feature_names_in_ = np.array(columns.names, dtype=object)


def label(names: list[str] | None, j: int) -> str:
    """Return how messages name column ``j``."""
    return f"Column {names[j] if names else j!r} of X"


def _read(column_type: ColumnType, column: Column, name: str) -> np.ndarray:
    cells, places = column
    values = column_type.read(cells, name)
    return values if places is None else values[places]


def _cells_on(rows: Any, column: Column) -> Cells:
    cells, places = column
    if not isinstance(cells, list):
        return cells if isinstance(rows, slice) else cells[rows]
    is_used = np.zeros(len(cells), dtype=bool)
    is_used[rows if places is None else places[rows]] = True
    return list(compress(cells, is_used))


def _declared_categorical(features: Any, table: Table) -> np.ndarray:
    """Return the mask of columns that are categorical whatever they hold."""
    n_columns, names = table.shape[1], table.names
    if features is None:
        return np.zeros(n_columns, dtype=bool)
    declared = np.array(table.categorical())
    if isinstance(features, str) and features == "from_dtype":
        return declared
    chosen = np.asarray(features, dtype=object).tolist()
    keys = chosen if isinstance(chosen, list) else [None]
    if len(keys) == n_columns and all(isinstance(key, bool | np.bool_) for key in keys):
        return declared | keys
    for key in keys:
        is_index = isinstance(key, int | np.integer) and not isinstance(key, bool)
        if key not in (range(n_columns) if is_index else names or []):
            raise ValueError(
                "categorical_features must be 'from_dtype', None, or a list of column indices, of "
                f"column names or of one boolean for each column; got {features!r}, and X has "
                f"{n_columns} columns, named {names}."
            )
        declared[key if is_index else [name == key for name in names or []]] = True
    return declared


def _refuse_infinity(matrix: np.ndarray, names: list[str] | None) -> np.ndarray:
    # fmin and fmax skip gaps, and need no mask as large as the matrix.
    if np.fmin.reduce(matrix, None) == -np.inf or np.fmax.reduce(matrix, None) == np.inf:
        raise infinity_error(label(names, int(np.isinf(matrix).any(axis=0).argmax())))
    return matrix
