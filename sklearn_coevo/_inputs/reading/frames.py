"""How columns leave pandas, polars and pyarrow.

A library only hands its values over: what they mean is decided by the type of the column. Each
is called directly, since a wrapper around each series would cost more than predicting one row.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
from narwhals import dependencies

from .series import Column, Instants, from_array, from_objects, number_codes, one_row_each
from .zones import name_of


class Library(ABC):
    """A library of data frames. It is never imported before the user has imported it."""

    @abstractmethod
    def owns_frame(self, X: Any) -> bool:
        """Tell whether this is one of the library's frames."""

    @abstractmethod
    def owns_series(self, cells: Any) -> bool:
        """Tell whether this is one of the library's columns."""

    @abstractmethod
    def names(self, frame: Any) -> list[Any]:
        """Return the names of the columns."""

    @abstractmethod
    def series(self, frame: Any) -> Iterable[Any]:
        """Return the columns."""

    @abstractmethod
    def numbers(self, frame: Any) -> np.ndarray | None:
        """Return the frame as one array if its dtypes are those of plain numbers, or else None."""

    @abstractmethod
    def is_categorical(self, series: Any) -> bool:
        """Tell whether the column's dtype declares it categorical."""

    @abstractmethod
    def column(self, series: Any) -> Column:
        """Return the cells. Integers with gaps come as objects, since floats would round them."""


class Pandas(Library):
    """pandas, with any of its backends."""

    def owns_frame(self, X: Any) -> bool:
        return dependencies.is_pandas_dataframe(X)

    def owns_series(self, cells: Any) -> bool:
        return dependencies.is_pandas_series(cells)

    def names(self, frame: Any) -> list[Any]:
        return frame.columns.tolist()

    def series(self, frame: Any) -> Iterable[Any]:
        return (series for _, series in frame.items())

    def numbers(self, frame: Any) -> np.ndarray | None:
        dtypes = frame.dtypes.tolist()
        if any(dtype.kind not in "biuf" for dtype in dtypes):
            return None
        if all(isinstance(dtype, np.dtype) for dtype in dtypes):
            return frame.to_numpy(dtype=np.result_type(*set(dtypes)))
        return frame.to_numpy(dtype=np.float64, na_value=np.nan)

    def is_categorical(self, series: Any) -> bool:
        if hasattr(series.dtype, "pyarrow_dtype"):
            return ARROW.is_categorical(series.array.__arrow_array__())
        return series.dtype.name == "category"

    def column(self, series: Any) -> Column:
        dtype = series.dtype
        if isinstance(dtype, np.dtype):
            return from_array(series.values)
        array = series.array
        if hasattr(dtype, "pyarrow_dtype"):
            return ARROW.column(array.__arrow_array__())
        if hasattr(dtype, "tz"):
            return Instants(array.to_numpy(dtype.base), name_of(dtype.tz)), None
        if dtype.kind == "f" or (dtype.kind in "biu" and not array.isna().any()):
            return from_array(array.to_numpy())
        if dtype.name == "category":
            codes, places = number_codes(array.codes)
            gaps = [np.nan] if codes[0] < 0 else []
            levels = dtype.categories.array.take(codes[len(gaps) :])
            return gaps + levels.to_numpy(object).tolist(), places
        places, values = array.factorize()
        return [*values.to_numpy(object), dtype.na_value], places  # a gap has the place -1


class Polars(Library):
    """polars, whose dtypes are told by name, because comparing them is slow."""

    _FLOATS = frozenset(["Float32", "Float64"])
    # Without UInt64: beside a signed type it becomes Int128, which NumPy lacks.
    _WHOLE = frozenset(["Boolean", "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32"])

    def owns_frame(self, X: Any) -> bool:
        return dependencies.is_polars_dataframe(X)

    def owns_series(self, cells: Any) -> bool:
        return dependencies.is_polars_series(cells)

    def names(self, frame: Any) -> list[Any]:
        return frame.columns

    def series(self, frame: Any) -> Iterable[Any]:
        return frame.get_columns()

    def numbers(self, frame: Any) -> np.ndarray | None:
        names = {type(dtype).__name__ for dtype in frame.dtypes}
        return frame.to_numpy() if names <= self._FLOATS | self._WHOLE else None

    def is_categorical(self, series: Any) -> bool:
        return type(series.dtype).__name__ in ("Categorical", "Enum")

    def column(self, series: Any) -> Column:
        dtype = series.dtype
        name = type(dtype).__name__
        if name == "Datetime" and dtype.time_zone:
            # polars names the offset +02:00 "Etc/GMT-2". An offset is no zone, in any library.
            is_offset = dtype.time_zone.startswith(("Etc/GMT", "+", "-"))
            return Instants(series.to_numpy(), "UTC" if is_offset else dtype.time_zone), None
        if name in self._FLOATS or name in ("Datetime", "Duration"):
            return series.to_numpy(), None
        if (name in self._WHOLE or name == "UInt64") and not series.null_count():
            return series.to_numpy(), None
        if name in ("String", "Categorical", "Enum", "Date"):
            return self._distinct_cells(series)
        return from_objects(series.to_list())

    def _distinct_cells(self, series: Any) -> Column:
        if series.n_unique() == len(series):  # nothing repeats, so there is nothing to number
            return series.to_list(), None
        pl = dependencies.get_polars()
        if series.dtype == pl.String:
            series = series.cast(pl.Enum(series.unique().drop_nulls()))
        codes = series.to_physical().to_numpy()
        if series.null_count():  # gaps come as NaN, and get a code below all others
            codes = np.fmax(codes, np.fmin.reduce(codes, initial=0) - 1)
        rows, places = one_row_each(codes)
        return series[rows].to_list(), places


class Arrow(Library):
    """pyarrow."""

    def owns_frame(self, X: Any) -> bool:
        return dependencies.is_pyarrow_table(X)

    def owns_series(self, cells: Any) -> bool:
        pa = dependencies.get_pyarrow()
        return pa is not None and isinstance(cells, pa.ChunkedArray | pa.Array)

    def names(self, frame: Any) -> list[Any]:
        return frame.schema.names

    def series(self, frame: Any) -> Iterable[Any]:
        return frame.columns

    def numbers(self, frame: Any) -> np.ndarray | None:
        types = dependencies.get_pyarrow().types
        if all(types.is_floating(t) or self._is_whole(t) for t in set(frame.schema.types)):
            return np.array([series.to_numpy() for series in frame.columns]).T
        return None

    def is_categorical(self, series: Any) -> bool:
        return dependencies.get_pyarrow().types.is_dictionary(series.type)

    def column(self, series: Any) -> Column:
        pa, dtype = dependencies.get_pyarrow(), series.type
        types = pa.types
        if isinstance(series, pa.Array):
            series = pa.chunked_array([series])
        if types.is_floating(dtype) or types.is_duration(dtype):
            return series.to_numpy(), None
        if self._is_whole(dtype) and not series.null_count:
            return series.to_numpy(), None
        if types.is_timestamp(dtype):
            dates = series.to_numpy()
            if dtype.tz is None:
                return dates, None
            return Instants(dates, "UTC" if dtype.tz[0] in "+-" else dtype.tz), None
        if types.is_dictionary(dtype) or self._is_text(dtype) or types.is_date(dtype):
            return self._distinct_cells(series)
        return from_objects(self._objects(series))

    def _distinct_cells(self, series: Any) -> Column:
        coded = series.dictionary_encode().combine_chunks()
        types, dtype = dependencies.get_pyarrow().types, coded.type.value_type
        if types.is_timestamp(dtype) or types.is_duration(dtype):  # these leave as arrays
            return self.column(coded.dictionary_decode())
        codes, places = number_codes(np.fmax(coded.indices.to_numpy(zero_copy_only=False), -1.0))
        gaps = [None] if codes[0] < 0 else []
        return gaps + self._objects(coded.dictionary.take(codes[len(gaps) :])), places

    def _objects(self, series: Any) -> list[Any]:
        # Arrow itself would give pandas' intervals as dicts.
        if getattr(series.type, "extension_name", None) == "pandas.interval":
            return series.to_pandas().tolist()
        return series.to_pylist()

    def _is_whole(self, dtype: Any) -> bool:
        types = dependencies.get_pyarrow().types
        return types.is_integer(dtype) or types.is_boolean(dtype)

    def _is_text(self, dtype: Any) -> bool:
        types = dependencies.get_pyarrow().types
        return types.is_string(dtype) or types.is_large_string(dtype) or types.is_string_view(dtype)


PANDAS, ARROW = Pandas(), Arrow()
LIBRARIES = (PANDAS, Polars(), ARROW)
