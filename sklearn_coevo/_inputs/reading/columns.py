"""The column types: each reads cells as floats, with NaN for a gap, and restores them."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from .cells import EPOCH, GAP_TEXTS, is_gap, parse, plain, spell, ticks
from .levels import meaning_of
from .series import Cells, Instants, as_list, distinct
from .zones import DAYS_OF_DATETIME, offset_at, wall_clock, zone_named

type Level = str | int | float | bool
UNKNOWN = -1  # the code of an unseen category

_TICKS_A_SECOND, _TICKS_A_DAY = 10**6, 86_400e6
_LOCAL_TEXT = re.compile(r"([1-9]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?)", re.A)
_UTC_TEXT = re.compile(rf"{_LOCAL_TEXT.pattern}(?:(?<=:\d\d|\d{{3}})(?:Z|\+00:00))?", re.A)


class ColumnType:
    """A column type. Unless it says otherwise, it measures values of the type ``holds``."""

    periods: ClassVar[tuple[float, ...]] = ()  # of the cycles that may matter, in days
    holds: ClassVar[Any]
    dtypes: ClassVar[str] = ""  # the kinds of NumPy dtype that are read in one go
    wanted: ClassVar[str]

    def read(self, cells: Cells, label: str) -> np.ndarray:
        """Return the cells as floats; ``label`` names the column in errors."""
        if not isinstance(cells, np.ndarray) or cells.dtype.kind not in self.dtypes:
            return np.array([self._read(cell, label) for cell in as_list(cells)], float)
        if cells.dtype.kind not in "mM":
            return cells
        microseconds = cells.astype(f"{cells.dtype.kind}8[us]", copy=False).view(np.int64)
        return np.where(np.isnat(cells), np.nan, microseconds / _TICKS_A_DAY)

    def restore(self, floats: np.ndarray) -> Any:
        """Return the user's values, and None for a gap."""
        return [None if number != number else self._restore(number) for number in floats.tolist()]

    def refusal(self, value: Any, label: str) -> ValueError:
        """Return the error for a value that does not belong in such a column."""
        return ValueError(
            f"{label} holds {value!r:.60}, but is read as {self.wanted}. Convert the column, with "
            "NaN for gaps, or list it in categorical_features when fitting if it holds categories."
        )

    def _read(self, cell: Any, label: str) -> float:
        value = parse(plain(cell, label))
        if value is not None and not isinstance(value, self.holds):
            raise self.refusal(cell, label)
        return np.nan if value is None else self._measure(value, label)

    def _measure(self, value: Any, label: str) -> float:
        return value

    def _restore(self, number: float) -> Any:
        return number


@dataclass(frozen=True)
class Number(ColumnType):
    """Numbers and booleans."""

    holds, dtypes = (int, float), "biuf"
    wanted = "plain numbers such as 1234.5 (pandas.read_csv takes thousands= and decimal=)"

    def _read(self, cell: Any, label: str) -> float:
        return cell if type(cell) in self.holds else super()._read(cell, label)


@dataclass(frozen=True)
class Duration(ColumnType):
    """Lengths of time, in days."""

    holds, dtypes = timedelta, "m"
    wanted = "durations, or ISO text such as 'P1DT2H' (see pandas.to_timedelta)"

    def _measure(self, value: timedelta, label: str) -> float:
        return ticks(value) / _TICKS_A_DAY

    def _restore(self, number: float) -> timedelta:
        return timedelta(number)


@dataclass(frozen=True)
class Time(ColumnType):
    """Times of day, in days since midnight."""

    periods, holds = (1.0,), time
    wanted = "times of day, or ISO text such as '13:45'"

    def _measure(self, value: time, label: str) -> float:
        return ticks(datetime.combine(EPOCH, value, None)) / _TICKS_A_DAY

    def _restore(self, number: float) -> time:
        return (EPOCH + timedelta(number % 1)).time()


@dataclass(frozen=True)
class Date(ColumnType):
    """Dates, in days since 1970-01-01 on the wall clock of ``zone``."""

    zone: str | None = None  # such as "Europe/Paris"
    periods, holds, dtypes = (1.0, 7.0, 365.2425), datetime, "M"
    wanted = "dates, or ISO text such as '2024-01-31 13:45' (pandas.to_datetime takes format=)"

    def read(self, cells: Cells, label: str) -> np.ndarray:
        """Return the cells as floats; those without a zone are taken to be in ``zone``."""
        if isinstance(cells, Instants) and self.zone:
            cells = wall_clock(cells.utc, zone_named(self.zone))
        if not isinstance(cells, list):
            return super().read(cells, label)
        # NumPy reads the usual ISO text several times faster than Python does.
        match = (_UTC_TEXT if self.zone == "UTC" else _LOCAL_TEXT).fullmatch
        texts = [found[1] if type(c) is str and (found := match(c)) else "NaT" for c in cells]
        try:
            days = super().read(np.array(texts, "M8[us]"), label)
        except ValueError:  # such as 30 February, which the cell's own reading will name
            days = np.full(len(cells), np.nan)
        rest = np.flatnonzero(np.isnan(days))
        days[rest] = super().read([cells[i] for i in rest], label)
        return days

    def _measure(self, value: datetime, label: str) -> float:
        if value.tzinfo is None:
            return ticks(value) / _TICKS_A_DAY
        if self.zone is None:
            raise ValueError(
                f"{label} holds {value}, but its dates had no time zone in training. Convert them "
                "to the clock of the training data and remove the zone."
            )
        utc = ticks(value)
        offset = offset_at(utc // _TICKS_A_SECOND, zone_named(self.zone))
        return (utc + offset * _TICKS_A_SECOND) / _TICKS_A_DAY

    def _restore(self, number: float) -> datetime:
        value = EPOCH + timedelta(float(np.clip(number, *DAYS_OF_DATETIME)))
        return value.replace(tzinfo=zone_named(self.zone) if self.zone else None)


@dataclass(frozen=True)
class Category(ColumnType):
    """Categories, by their places in ``levels``. Without levels, anything is accepted."""

    levels: list[Level]

    def read(self, cells: Cells, label: str) -> np.ndarray:
        """Return the codes of the cells, and UNKNOWN for an unseen category."""
        if isinstance(cells, list):
            return super().read(cells, label)
        values, places = distinct(cells)
        return super().read(values, label)[places]

    def _read(self, cell: Any, label: str) -> float:
        if isinstance(cell, bytes):
            cell = plain(cell, label)
        if isinstance(cell, str):
            for text in (cell, cell.strip()):
                if text in self._codes:
                    return self._codes[text]
            if text in GAP_TEXTS:
                return np.nan
        elif is_gap(cell):
            return np.nan
        if not self.levels:
            return UNKNOWN
        value = plain(cell, label)
        value = int(value) if isinstance(value, bool) else value  # equal cells must read alike
        code = self._codes.get(value, self._codes.get(spell(value)))
        if code is not None:
            return code
        # A category can arrive as 7, "7", "7.0" or "007", depending on its neighbours in a
        # file. Two spellings of a number in text, though, are two codes.
        meaning = meaning_of(value)
        if type(meaning) is float and type(value) is str and type(self.levels[0]) is str:
            return UNKNOWN
        return self._codes_by_meaning.get(meaning, UNKNOWN)

    def _restore(self, number: float) -> Level | None:
        return self.levels[int(number)] if number >= 0 and self.levels else None

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _codes_by_meaning(self) -> dict[Any, int]:
        return {meaning_of(level): code for code, level in enumerate(self.levels)}
