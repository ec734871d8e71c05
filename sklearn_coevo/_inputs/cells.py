"""The cells of one column -> numbers, or codes of categories."""

import datetime
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .containers import Cells
from .text_numbers import read_numbers

Level = str | int | float | bool
UNKNOWN = -1  # the code of a rare or unseen category

# Readers of CSV files differ in which of these they turn into gaps; a model must not.
_GAP_TEXTS = frozenset(
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"]
)
_PLAIN_NUMBERS = frozenset([float, int, bool, type(None), np.float64, np.float32, np.int64])
_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


def holds_plain_numbers(cells: Cells) -> bool:
    """Tell whether the cells can be assigned to a float array as they are."""
    return isinstance(cells, np.ndarray) or _PLAIN_NUMBERS.issuperset(map(type, cells))


def factorize(cells: Cells, label: str) -> tuple[list[Level | None], np.ndarray]:
    """Return the column's values as built-in types (None for a gap), and each cell's place."""
    if isinstance(cells, np.ndarray):
        distinct, places = np.unique(cells, return_inverse=True)
        return [_clean(cell, label) for cell in distinct.tolist()], places
    try:
        place_of = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        for cell in cells:
            _clean(cell, label)  # names the cell that cannot be hashed
        raise
    places = np.fromiter(map(place_of.__getitem__, cells), np.intp, len(cells))
    return [_clean(cell, label) for cell in place_of], places


def to_numbers(values: list[Level | None], label: str, decimal: str = "") -> tuple[np.ndarray, str]:
    """Return the values as floats, and the decimal mark of those that were text."""
    texts = [value for value in values if isinstance(value, str)]
    numbers, decimal = read_numbers(texts, label, decimal)
    parsed = iter(numbers)
    return np.array([next(parsed) if isinstance(v, str) else v for v in values], float), decimal


def to_levels(values: list[Level | None]) -> list[Level]:
    """Return the distinct categories, sorted; as text if any of them is text."""
    levels = {value for value in values if value is not None}
    if any(isinstance(level, str) for level in levels):
        return sorted({str(level) for level in levels})
    return sorted(levels)


def to_codes(values: list[Level | None], levels: list[Level]) -> np.ndarray:
    """Return each value's place in ``levels``: UNKNOWN if it has none, NaN for a gap."""
    code_of: dict[Level | None, float] = dict(zip(levels, range(len(levels)), strict=True))
    code_of[None] = np.nan
    codes = [code_of.get(value, UNKNOWN) for value in values]
    if levels and UNKNOWN in codes:
        # The same category can arrive as 7, "7", "7.0" or "007", depending on its neighbours
        # in a file. Two different texts, though, are two categories.
        by_meaning = {_meaning(level): code for code, level in enumerate(levels)}
        are_texts = isinstance(levels[0], str)
        for place, value in enumerate(values):
            if codes[place] == UNKNOWN and not (are_texts and isinstance(value, str)):
                codes[place] = by_meaning.get(_meaning(value), UNKNOWN)
    return np.array(codes, dtype=float)


def infinity_error(label: str) -> ValueError:
    """Return the error for a column that holds infinity."""
    return ValueError(f"{label} contains infinity. Replace it with NaN or a finite number.")


def _meaning(value: Any) -> Any:
    """Return what stays of a category when it is stored in another dtype."""
    if isinstance(value, str):
        if value.lower() in ("true", "false"):
            return value.lower() == "true"
        try:
            value = int(value) if value.isdigit() else float(value)
        except ValueError:
            return value
    return float(np.float32(value)) if isinstance(value, float) and value % 1 > 0 else value


def _clean(cell: Any, label: str) -> Level | None:
    if isinstance(cell, bytes):
        cell = cell.decode(errors="backslashreplace")
    if isinstance(cell, str):
        text = cell.strip()
        return None if text in _GAP_TEXTS else text
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if type(cell).__name__ == "Interval":  # the categories that pandas.cut makes
        return str(cell)
    if isinstance(cell, _TIMES) or type(cell).__name__ == "Period":
        if cell != cell:
            return None
        raise TypeError(
            f"{label} holds dates or times, such as {cell!r}. Convert them to numbers (days since "
            "a start, the month, the hour), or drop the column."
        )
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, int | np.integer):
        return int(cell)
    if isinstance(cell, Real | Decimal):
        number = float(cell)
        if abs(number) == np.inf:
            raise infinity_error(label)
        return None if number != number else int(number) if number.is_integer() else number
    if isinstance(cell, complex | np.complexfloating):
        raise ValueError(
            f"Complex data not supported: {label} holds {cell!r}. Pass the real and imaginary "
            "parts as two columns."
        )
    raise TypeError(
        f"{label} holds a {type(cell).__name__}, {cell!r:.60}, but each cell of the X argument "
        "must be a string or a real number. Expand the column into plain columns, or drop it."
    )
