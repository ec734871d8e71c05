"""Arrays, lists, dicts, sparse matrices and data frames behind one small interface."""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_series, is_pandas_dataframe, is_pandas_series
from scipy import sparse
from sklearn.utils import check_array

_MAX_DENSE_BYTES = 2**31
FEW_ROWS = 32  # up to here, a series for each column would cost more than all the cells
_PLAIN_NUMBERS = frozenset([float, int, bool, type(None)])

# An array of numbers, datetime64 or timedelta64; a series of dates with a zone; a list of anything.
Cells = np.ndarray | nw.Series | list[Any]
# All of a column's cells and None, or its distinct cells and the place of each row among them.
Column = tuple[Cells, np.ndarray | None]


class Table:
    """The user's table, with at least one row and one column, and without a needless copy."""

    def __init__(self, X: Any) -> None:
        names: list[Any] = []
        self._is_pandas = is_pandas_dataframe(X)
        if isinstance(X, dict) and not sparse.issparse(X):
            names, X = list(X), [v if np.ndim(v) else [v] for v in X.values()]
            if len(set(map(len, X))) != 1:
                raise ValueError("X as a dict must hold one row, or columns of equal length.")
        elif self._is_pandas:  # narwhals refuses duplicate names
            names = X.columns.tolist()
        elif type(X) is not np.ndarray:
            X = nw.from_native(X, pass_through=True)
            if isinstance(X, nw.LazyFrame):
                raise TypeError("X is a lazy frame. Compute it first, for example by X.collect().")
            names, X = (X.columns, X) if isinstance(X, nw.DataFrame) else ([], _as_array(X))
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

    def floats(self) -> np.ndarray | None:
        """Convert a table of plain numbers in one go, or return None."""
        X = self.data
        if (rows := self._few_rows()) is not None:
            if all(_PLAIN_NUMBERS.issuperset(map(type, row)) for row in rows):
                return np.array(rows, float)
        elif self._is_pandas and all(
            isinstance(d, np.dtype) and d.kind in "biuf" for d in X.dtypes
        ):
            X = X.to_numpy(dtype=np.result_type(*set(X.dtypes)))
        if not isinstance(X, np.ndarray) or X.dtype.kind not in "biuf":
            return None
        is_single = X.dtype == np.float32 or X.dtype.itemsize <= 2
        return X.astype(np.float32 if is_single else np.float64, copy=False)

    def categorical(self) -> list[bool]:
        """Tell for each column whether its dtype declares it categorical."""
        if isinstance(self.data, np.ndarray):
            return [False] * self.shape[1]
        series = (nw.from_native(column, series_only=True, pass_through=True) for column in self)
        return [isinstance(s, nw.Series) and s.dtype in (nw.Categorical, nw.Enum) for s in series]

    def columns(self) -> Iterator[Column]:
        """Yield one column at a time."""
        rows = self._few_rows()
        return ((list(c), None) for c in zip(*rows, strict=True)) if rows else map(_column, self)

    def _few_rows(self) -> list[Any] | None:
        if self.shape[0] > FEW_ROWS or isinstance(self.data, np.ndarray | list):
            return None
        return self.data.to_numpy(dtype=object).tolist() if self._is_pandas else self.data.rows()

    def __iter__(self) -> Iterator[Any]:
        if isinstance(self.data, nw.DataFrame):
            return self.data.iter_columns()
        if self._is_pandas:
            return (series for _, series in self.data.items())
        return iter(self.data.T if isinstance(self.data, np.ndarray) else self.data)


def _column(cells: Any) -> Column:
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in "biufmM" and not np.ma.is_masked(cells):
            return np.asarray(cells), None
        cells = cells.tolist()
    elif is_into_series(cells):
        if hasattr(getattr(cells, "dtype", None), "pyarrow_dtype"):
            cells = cells.array.__arrow_array__()  # pandas 2.2 gets its wall clock wrong
        return _series_column(nw.from_native(cells, series_only=True))
    if len(cells) <= FEW_ROWS:
        return list(cells), None
    try:
        place_of = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:  # the reader of the column will name the cell that cannot be hashed
        return list(cells), None
    return list(place_of), np.fromiter(map(place_of.__getitem__, cells), np.intp, len(cells))


def _series_column(series: Any) -> Column:
    dtype, native = series.dtype, series.to_native()
    if dtype == nw.Datetime and dtype.time_zone:
        return series, None
    # NumPy has no 128-bit integers, and a gap would turn long integers into rounded floats.
    is_whole = (dtype.is_integer() or dtype == nw.Boolean) and dtype not in (nw.Int128, nw.UInt128)
    is_array = dtype.is_float() or dtype in (nw.Datetime, nw.Duration)
    if is_array or (is_whole and not series.null_count()):
        return series.to_numpy(), None
    # narwhals cannot factorise. A gap gets the place -1, where None is put.
    if is_pandas_series(native) and native.dtype != object and not dtype.is_nested():
        places, values = native.factorize()
        return [*values.tolist(), None], places
    if dtype in (nw.String, nw.Categorical, nw.Enum, nw.Date) and series.count():
        if series.implementation.is_pyarrow():
            coded = native.dictionary_encode().combine_chunks()
            places = coded.indices.cast("int64").fill_null(-1).to_numpy()
            return [*coded.dictionary.to_pylist(), None], places
        if series.implementation.is_polars():
            values = native.drop_nulls().unique()
            places = native.replace_strict(values, np.arange(len(values)), default=-1)
            return [*values.to_list(), None], places.to_numpy()
    return _column(series.to_list())


def _as_array(X: Any) -> np.ndarray:
    if sparse.issparse(X):
        return _densify(X)
    if isinstance(X, np.ma.MaskedArray):
        no_date = np.array(None, X.dtype) if X.dtype.kind in "mM" else None
        gap: Any = np.nan if X.dtype.kind in "biuf" else no_date
        return np.where(np.ma.getmaskarray(X), gap, X.data)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("X must be a table: rows of equal length, one value a cell.") from error
    # The numbers beside a text or a duration must not become such themselves.
    return (
        np.array(X, object) if array.dtype.kind in "USm" and isinstance(X, list | tuple) else array
    )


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
            "Pass categorical columns without one-hot encoding, reduce the columns (for example "
            "with TruncatedSVD), predict in batches, or pass X.toarray() if you have the memory."
        )
    return X.toarray()
