"""Arrays, lists, dicts, sparse matrices and data frames behind one small interface."""

from collections.abc import Iterable, Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .frames import LIBRARIES, PANDAS, Library
from .series import Column, from_array, from_objects

_MAX_DENSE_BYTES = 2**31
_MAX_SPARSE_COLUMNS = 2**21
_PLAIN_NUMBERS = frozenset([float, np.float64, int, bool, type(None)])

type Matrix = np.ndarray | sparse.csr_array  # of floats


class Table:
    """The user's table, with at least one row and one column, and without a needless copy."""

    def __init__(self, X: Any, keep_sparse: bool = False) -> None:
        names: list[Any] = []
        self._library: Library | None = None
        if isinstance(X, dict) and not sparse.issparse(X):
            names, X = list(X), [v if _is_column(v) else [v] for v in X.values()]
            if len(set(map(len, X))) != 1:
                raise ValueError("X as a dict must hold one row, or columns of equal length.")
        elif type(X) is not np.ndarray:
            X, self._library = as_frame(X)
            if self._library:
                names = self._library.names(X)
            elif not sparse.issparse(X):
                X = as_array(X, "X")
            else:
                X = _canonical(X) if keep_sparse else _densify(X)
        self.data = X
        self.shape = (len(X[0]), len(X)) if isinstance(X, list) else X.shape
        if len(self.shape) != 2 or 0 in self.shape:
            # Raises, in the words that scikit-learn's users know.
            check_array(np.broadcast_to(0.0, self.shape), input_name="X")
        are_texts = {isinstance(name, str) for name in names}
        if len(are_texts) == 2:
            raise TypeError(
                "Feature names are only supported if all input features have string names, but "
                f"your input has {sorted({type(n).__qualname__ for n in names})} as feature name "
                "/ column name types. Convert them all, as by X.columns = X.columns.astype(str)."
            )
        self.names = list(map(str, names)) if True in are_texts else None

    def floats(self) -> Any:
        """Convert a table of plain numbers in one go, or return None."""
        X = self.data
        if self._library:
            X = self._library.numbers(X)
        elif isinstance(X, list):
            X = np.array(X, float).T if all(map(_lists_numbers, X)) else None
        if X is None or X.dtype.kind not in "biuf":
            return None
        is_single = X.dtype == np.float32 or X.dtype.itemsize <= 2
        return X.astype(np.float32 if is_single else np.float64, copy=False)

    def categorical(self) -> list[bool]:
        """Tell for each column whether its dtype declares it categorical."""
        if not self._library and not isinstance(self.data, list):
            return [False] * self.shape[1]
        return [
            any(one.owns_series(cells) and one.is_categorical(cells) for one in LIBRARIES)
            for cells in self._series()
        ]

    def columns(self) -> Iterator[Column]:
        """Yield one column at a time."""
        return map(self._library.column if self._library else as_column, self._series())

    def _series(self) -> Iterable[Any]:
        if self._library:
            return self._library.series(self.data)
        return self.data.T if isinstance(self.data, np.ndarray) else self.data


def as_frame(X: Any) -> tuple[Any, Library | None]:
    """Return a data frame and its library. Anything else comes back with None."""
    X = nw.to_native(X, pass_through=True)
    for library in LIBRARIES:
        if library.owns_frame(X):
            return X, library
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Compute it first, for example by X.collect().")
    return (frame.to_pandas(), PANDAS) if isinstance(frame, nw.DataFrame) else (X, None)


def as_column(cells: Any) -> Column:
    """Return the column that a list, an array or a series of any library holds."""
    if isinstance(cells, list):
        return from_objects(cells)
    if isinstance(cells, np.ndarray):
        return from_array(cells)
    for library in LIBRARIES:
        if library.owns_series(cells):
            return library.column(cells)
    return from_objects(list(cells))


def as_array(values: Any, name: str) -> np.ndarray:
    """Return ``np.asarray(values)``, but with masked cells as gaps, and with no cell changed."""
    if isinstance(values, np.ma.MaskedArray):
        return _unmask(values)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(
            f"{name} must be a table: rows of equal length, one value a cell."
        ) from error
    # NumPy finds one dtype for all cells, so that a number beside a text becomes a text itself.
    if isinstance(values, list | tuple) and (array.dtype.kind in "USmM" or _may_be_rounded(array)):
        return np.array(list(map(list, values)) if array.ndim == 2 else values, object)
    return array


def _is_column(value: Any) -> bool:
    # np.ndim alone would do, but it is slow for scalars and copies a list.
    return isinstance(value, list) or (not np.isscalar(value) and np.ndim(value) > 0)


def _lists_numbers(cells: Any) -> bool:
    return isinstance(cells, list) and _PLAIN_NUMBERS.issuperset(map(type, cells))


def _may_be_rounded(array: np.ndarray) -> bool:
    """Tell whether some of these floats are too large to stand for one integer each."""
    return array.dtype == np.float64 and bool(
        np.fmax.reduce(array, None, initial=0) >= 2**53
        or np.fmin.reduce(array, None, initial=0) <= -(2**53)
    )


def _unmask(array: np.ma.MaskedArray) -> np.ndarray:
    mask, kind = np.ma.getmaskarray(array), array.dtype.kind
    gap: Any = np.array("NaT", array.dtype) if kind in "mM" else np.nan if kind in "biuf" else None
    filled = np.where(mask, gap, array.data) if mask.any() else array.data
    return np.where(mask, np.array(None), array.data) if _may_be_rounded(filled) else filled


def dense(matrix: Matrix) -> np.ndarray:
    """Return a small matrix as an array."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def _canonical(X: Any) -> sparse.csr_array:
    """Return a copy with sorted indices, in which each value is stored once and none is 0."""
    if X.shape[-1] > _MAX_SPARSE_COLUMNS:
        raise ValueError(
            f"The sparse X has {X.shape[-1]:,} columns; the limit is {_MAX_SPARSE_COLUMNS:,}. Keep "
            "fewer, as by a vectorizer's min_df or n_features."
        )
    X = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False, copy=True)
    X = sparse.csr_array(X)
    X.sum_duplicates()
    X.eliminate_zeros()
    return X


def _densify(X: Any) -> np.ndarray:
    X = X.tocsr()
    if X.dtype.kind in "biuf" and (np.abs(X.data) < 2**24).all() and not (X.data % 1).any():
        X = X.astype(np.float32)  # exact for indicators and counts, at half the memory
    n_cells = np.prod(X.shape, dtype=float)
    n_bytes = n_cells * (X.dtype.itemsize + 8)  # a cell also becomes two float32 features
    if n_bytes > _MAX_DENSE_BYTES and n_cells > 8 * X.nnz:
        raise ValueError(
            f"The sparse X of shape {X.shape} would need {n_bytes / 2**30:,.1f} GiB as the dense "
            f"arrays that the model works on; the limit is {_MAX_DENSE_BYTES / 2**30:.0f} GiB. "
            "Use fewer rows at a time, or pass X.toarray() if you have the memory. Only the Coevo "
            "estimators with preprocessing='robust' keep a wide table sparse."
        )
    return X.toarray()
