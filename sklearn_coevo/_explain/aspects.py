"""What can be said about a column: its level or its size, and a date's place in each cycle."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import numpy as np

from .._inputs.encoding.encoders import Cycles, Gaps, MonthDays
from .._inputs.encoding.preprocessor import Preprocessor
from .._inputs.reading.columns import Category, Number
from .columns import column_names, decode_feature, number_features
from .summary import Summary
from .wording import cells, glued, plain, quoted

_N_POINTS = 4097  # along a column; the narrowest neurons still span dozens
_RESOLUTION = 1 / 20  # of a printed value, beside the column's spread and its printed neighbours
# By period: its name, the days since 1970 that go once round, and their format
_CYCLES = {
    1: ("the time of day", np.arange(24 * 12) / (24 * 12), "%H:%M"),
    7: ("the weekday", 4.0 + np.arange(7), "%A"),
    365: ("the day of the year", np.arange(365.0), "%d %b"),
}


@dataclass(frozen=True, eq=False)
class Aspect:
    """Some features of a column, at the values that can occur."""

    name: str
    shape: str  # "levels", "line" or "cycle"
    values: np.ndarray  # as they are read; in order, unless they are levels
    places: np.ndarray  # of the features among all
    features: np.ndarray  # (n_values, n_places)
    words: Callable[[np.ndarray], list[str]]  # for some of the values
    unit: str


@dataclass(frozen=True, eq=False)
class ColumnAspects:
    """A column's aspects. Neurons are products over them, and the linear part is a sum."""

    name: str
    aspects: list[Aspect]
    typical: float
    flag: np.ndarray  # the place of the feature that marks a gap, if there is one
    present: np.ndarray  # that feature's value when there is no gap
    places: np.ndarray  # of all its features
    missing: np.ndarray | None  # their values at a gap, if a number had gaps


def describe_column(preprocessor: Preprocessor, summary: Summary, j: int) -> ColumnAspects:
    """Return the aspects of a column that has features."""
    name, column_type = plain(column_names(preprocessor.columns)[j]), preprocessor.columns.types[j]
    places, typical = np.flatnonzero(preprocessor.source == j), preprocessor.typical[j]
    unit = "unit" if isinstance(column_type, Number) else "day"

    def features(values: np.ndarray, places: np.ndarray) -> np.ndarray:
        rows = np.tile(preprocessor.typical, (len(values), 1))
        rows[:, j] = values
        return preprocessor.transform(rows)[:, places]

    def aspect(name: str, shape: str, values: np.ndarray, own: np.ndarray, words: Callable) -> None:
        aspects.append(Aspect(name, shape, values, own, features(values, own), words, unit))

    aspects: list[Aspect] = []
    flag, sizes, missing = places[:0], places, None
    if isinstance(column_type, Category):
        codes = np.r_[np.arange(len(column_type.levels)), [np.nan] * int(preprocessor.had_gaps[j])]
        aspect(name, "levels", codes, places, partial(_levels, column_type))
        return ColumnAspects(name, aspects, typical, flag, np.empty(0), places, missing)

    for encoder in preprocessor.encoders:
        own = encoder.places[encoder.source == j]
        if isinstance(encoder, Gaps):
            flag, sizes = own, np.setdiff1d(sizes, own)
        elif isinstance(encoder, Cycles) and len(own):
            sizes, periods = np.setdiff1d(sizes, own), np.rint(2 * np.pi / encoder.frequency[:, 0])
            for period in np.unique(periods):
                title, days, form = _CYCLES[period]
                shape, words = "levels" if period == 7 else "cycle", partial(_moments, form)
                aspect(f"{title} of {name}", shape, days, own[periods == period], words)
        elif isinstance(encoder, MonthDays) and len(own):
            sizes, january = np.setdiff1d(sizes, own), np.arange(31.0)
            aspect(f"the day of the month of {name}", "line", january, own, partial(_moments, "%d"))
    ends = np.array([summary.low[j], summary.high[j]])
    if len(sizes):
        feature = number_features(preprocessor)[j]
        ordinary = ends.clip(preprocessor.numbers.low[feature], preprocessor.numbers.high[feature])
        first, last = features(ordinary, np.array(feature))
        even = np.linspace(first, last, _N_POINTS)
        grid = np.r_[ends, typical, decode_feature(preprocessor, feature, even)]
        grid = np.unique(summary.possible(j, grid))
        grid = grid[np.diff(grid, append=np.inf) > summary.step[j] / 4]  # the last may be a twin
        spread = np.abs(summary.background[:, j] - typical)
        spread = np.median(np.r_[spread[spread > 0], np.ptp(ends)])

        def size_words(values: np.ndarray) -> list[str]:
            least = np.diff(np.unique(values)).min(initial=spread)
            is_whole = not (values % 1).any()  # then whole dates need no time of day
            return cells(column_type, list(values), max(_RESOLUTION * least, is_whole), *ends)

        aspect(name, "line" if len(grid) > 2 else "levels", grid, sizes, size_words)
    if preprocessor.had_gaps[j]:
        missing = features(np.array([np.nan]), places)[0]
    return ColumnAspects(name, aspects, typical, flag, features(ends, flag)[0], places, missing)


def _levels(column_type: Category, codes: np.ndarray) -> list[str]:
    return ["missing" if level is None else quoted(level) for level in column_type.restore(codes)]


def _moments(form: str, days: np.ndarray) -> list[str]:
    moments = (datetime(1970, 1, 1) + timedelta(seconds=round(86_400 * day)) for day in days)
    return [glued(moment.strftime(form)) for moment in moments]
