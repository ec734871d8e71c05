"""Arrays, lists, sparse matrices and data frames behind one small interface."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

# A column is a numeric array, or a list of whatever the user put in its cells.
Cells = np.ndarray | list[Any]

_MAX_DENSE_BYTES = 2**31
_FEW_ROWS = 32


def as_table(X: Any) -> Any:
    """Return a non-empty pandas frame, polars frame or 2-d array, without a needless copy."""
    if type(X) is not np.ndarray and not (_is_frame(X, "pandas") or _is_frame(X, "polars")):
        X = _as_array(X)
    if len(X.shape) != 2 or 0 in X.shape:
        # Raises, in the words that scikit-learn's users know.
        check_array(np.asarray(X), dtype=None, ensure_all_finite=False, input_name="X")
    return X


def column_names(table: Any) -> list[str] | None:
    """Return a frame's column names, if all of them are strings."""
    if isinstance(table, np.ndarray):
        return None
    names = table.columns if isinstance(table.columns, list) else table.columns.tolist()
    return [str(name) for name in names] if all(isinstance(n, str) for n in names) else None


def has_categorical_dtype(table: Any) -> list[bool]:
    """Tell for each column whether its dtype declares it categorical."""
    if isinstance(table, np.ndarray):
        return [False] * table.shape[1]
    if _is_frame(table, "polars"):
        polars = sys.modules["polars"]
        return [dtype in (polars.Categorical, polars.Enum) for dtype in table.dtypes]
    return [dtype.name.startswith(("category", "dictionary")) for dtype in table.dtypes]


def as_floats(table: Any) -> np.ndarray | None:
    """Convert a table of plain numbers in one go; return None for any other table."""
    if not isinstance(table, np.ndarray):
        if _is_frame(table, "polars"):
            if not all(map(_is_polars_number, table.dtypes)):
                return None
            table = table.to_numpy()
        elif len(table) <= _FEW_ROWS:
            table = table.to_numpy()  # quicker than looking at the dtypes
        elif all(isinstance(d, np.dtype) and d.kind in "biuf" for d in table.dtypes):
            table = table.to_numpy(dtype=np.result_type(*set(table.dtypes)))
        else:
            return None
    if table.dtype.kind not in "biuf":
        return None
    if table.dtype == np.float64 or table.dtype == np.float32:
        return table
    return table.astype(np.float32 if table.dtype.itemsize <= 2 else np.float64)


def iter_columns(table: Any) -> Iterator[Cells]:
    """Yield the cells of one column at a time."""
    if isinstance(table, np.ndarray):
        yield from map(_array_cells, table.T)
    elif _is_frame(table, "polars"):
        for series in table.get_columns():
            is_bulk = len(series) > _FEW_ROWS and _is_polars_number(series.dtype)
            yield _array_cells(series.to_numpy()) if is_bulk else series.to_list()
    elif len(table) <= _FEW_ROWS:
        # Making a Series of each column would cost more than all the rest of a prediction.
        yield from table.to_numpy(dtype=object).T.tolist()
    else:
        for _, series in table.items():
            is_bulk = series.dtype.kind == "f" or (
                series.dtype.kind in "biu" and not series.hasnans
            )
            yield _array_cells(series.to_numpy(dtype=None if is_bulk else object))


def _array_cells(column: np.ndarray) -> Cells:
    if column.dtype.kind in "biuf":
        return column
    # tolist() would turn nanosecond times into plain integers.
    return list(column) if column.dtype.kind in "mM" else column.tolist()


def _is_frame(X: Any, library: str) -> bool:
    return isinstance(X, getattr(sys.modules.get(library), "DataFrame", ()))


def _is_polars_number(dtype: Any) -> bool:
    polars = sys.modules["polars"]
    # NumPy has no 128-bit integers.
    is_integer = dtype.is_integer() and not str(dtype).endswith("128")
    return dtype.is_float() or is_integer or isinstance(dtype, polars.Boolean)


def _as_array(X: Any) -> np.ndarray:
    if sparse.issparse(X):
        return _densify(X)
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.nan if X.dtype.kind in "biuf" else None, X.data)  # type: ignore[arg-type]
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError(
            "X must be a table: rows of equal length, with one number or string in each cell."
        ) from error
    if array.dtype.kind in "US" and isinstance(X, list | tuple):
        return np.array(X, dtype=object)  # or the numbers beside a text would become text
    return array


def _densify(X: Any) -> np.ndarray:
    X = X.tocsr()
    if X.dtype.kind in "biuf" and (np.abs(X.data) < 2**24).all() and not (X.data % 1).any():
        X = X.astype(np.float32)  # exact for indicators and counts, at half the memory
    n_bytes = np.prod(X.shape, dtype=float) * X.dtype.itemsize
    if n_bytes > max(_MAX_DENSE_BYTES, 8 * X.data.nbytes):
        raise ValueError(
            f"The sparse X of shape {X.shape} would need {n_bytes / 2**30:,.1f} GiB as the dense "
            f"array that an RBF network works on; the limit is {_MAX_DENSE_BYTES / 2**30:.0f} GiB. "
            "Pass categorical columns without one-hot encoding, reduce the columns (for example "
            "with TruncatedSVD), predict in batches, or pass X.toarray() if you have the memory."
        )
    return X.toarray()
