"""The form that a column takes once it has left its container, whichever that was."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from itertools import count, repeat
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Instants:
    """Dates with a time zone."""

    utc: np.ndarray  # datetime64
    zone: str  # such as "Europe/Paris"

    def __getitem__(self, rows: Any) -> Instants:
        return Instants(self.utc[rows], self.zone)


# An array of numbers, datetime64 or timedelta64; dates with a zone; or a list of anything.
type Cells = np.ndarray | Instants | list[Any]
# All of a column's cells and None, or a list of its distinct cells and each row's place in it.
type Column = tuple[Cells, np.ndarray | None]


def from_array(array: np.ndarray) -> Column:
    """Return the column that a NumPy array holds."""
    if array.dtype.kind in "biufmM" and not np.ma.is_masked(array):
        return np.asarray(array), None
    if array.dtype.kind in "mM":  # as a list, nanoseconds would become integers
        return np.where(np.ma.getmaskarray(array), np.array("NaT", array.dtype), array), None
    return from_objects(array.tolist())


def from_objects(cells: Sequence[Any]) -> Column:
    """Return the column of these Python objects, so that each distinct one is read once."""
    place_of: dict[Any, int] = defaultdict(count().__next__)
    try:
        places = np.fromiter(map(place_of.__getitem__, cells), np.intp, len(cells))
    except TypeError:  # the reader of the column will name the cell that cannot be hashed
        return list(cells), None
    if not any(map(getattr, place_of, repeat("tzinfo"), repeat(None))):
        return list(place_of), places
    # On the night that the clocks go back, 2:30 comes twice, and Python calls the two equal.
    folds = np.fromiter(map(getattr, cells, repeat("fold"), repeat(0)), np.intp, len(cells))
    rows, places = one_row_each(2 * places + folds)
    return [cells[row] for row in rows.tolist()], places


def number_codes(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return ``np.unique(codes, return_inverse=True)`` for integers of a modest range, faster."""
    codes = codes.astype(np.intp)
    least = codes.min()
    codes -= least
    is_used = np.zeros(codes.max() + 1, dtype=bool)
    is_used[codes] = True
    (used,) = is_used.nonzero()
    place_of = np.empty(len(is_used), dtype=np.intp)
    place_of[used] = np.arange(len(used))
    return used + least, place_of[codes]


def one_row_each(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a row for each distinct code, and each row's place among these."""
    used, places = number_codes(codes)
    rows = np.empty(len(used), dtype=np.intp)
    rows[places] = np.arange(len(codes))
    return rows, places


def distinct(cells: np.ndarray | Instants) -> tuple[Cells, np.ndarray]:
    """Return the distinct cells of a typed column, and each row's place among them."""
    if isinstance(cells, np.ndarray):
        return np.unique(cells, return_inverse=True)
    utc, places = np.unique(cells.utc, return_inverse=True)
    return Instants(utc, cells.zone), places


def as_list(cells: Cells) -> list[Any]:
    """Return the cells as Python objects. Dates with a zone come in UTC."""
    if isinstance(cells, list):
        return cells
    if isinstance(cells, Instants):
        return [date and date.replace(tzinfo=UTC) for date in cells.utc.astype("M8[us]").tolist()]
    return list(cells) if cells.dtype.kind in "mM" else cells.tolist()  # or they become integers
