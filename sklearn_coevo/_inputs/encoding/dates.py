"""Learns the features that only dates and times have: cycles, the month's days, and stand-ins."""

import numpy as np

from .encoders import Cycles, MonthDays
from .numbers import Map

_HEIGHT = 1.3  # of a cycle that the data covers in full
_MONTH = 365.2425 / 12
_MONTH_END = 3  # so many last days of a month are told apart, whatever its length
_DATES_PER_STAND_IN = 8  # at most one distinct date in so many is a stand-in


def cycles_of(j: int, days: np.ndarray, periods: tuple[float, ...], first_place: int) -> Cycles:
    """Return a sine and a cosine for each period that the distinct `days` cover."""
    lengths = np.array(periods)
    heights = _heights(days, lengths)
    lengths, heights = (part[heights > 0].repeat(2)[:, None] for part in (lengths, heights))
    phases, count = np.resize([0, np.pi / 2], lengths.shape), len(lengths)
    source, places = np.full(count, j), first_place + np.arange(count)
    return Cycles(source, places, 2 * np.pi / lengths, phases, heights, lengths == 7)


def month_days_of(j: int, days: np.ndarray, first_place: int) -> MonthDays:
    """Return the day of the month and the nearness of its end, if the `days` cover months."""
    height = _heights(days, np.array(_MONTH))
    table = np.zeros((2, 32))
    table[0, 1:] = np.linspace(-height, height, 31)
    # A month's last days are those that are followed, so many days later, by the next one's first.
    table[1, 1 : _MONTH_END + 1] = np.linspace(0, height, _MONTH_END + 1)[1:]
    offsets, count = np.array([[0], [_MONTH_END]]), 2 if height else 0
    places = first_place + np.arange(count)
    return MonthDays(np.full(count, j), places, offsets[:count], table[:count])


def _heights(days: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Let a cycle fade in as the days come round it, unless they all lie a cycle or more apart."""
    is_resolved = np.diff(days).min() < 0.9 * lengths
    return _HEIGHT * np.clip(2 * np.ptp(days) / lengths - 1.5, 0, 1) * is_resolved


def ordinary_dates(days: np.ndarray) -> slice:
    """Return the part of the distinct `days` that is left without stand-ins such as 9999-12-31.

    These are the few dates beyond an empty stretch that is longer than the span of the others.
    """
    most = len(days) // _DATES_PER_STAND_IN
    first, last = most, len(days) - 1 - most
    while True:
        span = days[last] - days[first]
        reached = np.flatnonzero((days[first] - span <= days) & (days <= days[last] + span))
        if len(reached) == last + 1 - first:
            return slice(first, last + 1)
        first, last = reached[0], reached[-1]


def stand_in_ranges(days: np.ndarray, ordinary: slice) -> np.ndarray:
    """Return the first and the last stand-in on each side that has any: (n_sides, 2)."""
    sides = days[: ordinary.start], days[ordinary.stop :]
    return np.array([side[[0, -1]] for side in sides if len(side)])


def stand_in_map(days: np.ndarray, ordinary: slice) -> Map:
    """Return the map of a feature that is 0 for ordinary dates, and tells the stand-ins apart."""
    early, late, middle = days[: ordinary.start], days[ordinary.stop :], days[ordinary][0]
    images = {middle: 0.0}
    if len(early):
        images |= {early[0]: -3.0, early[-1]: -2.0, early[-1] + (middle - early[-1]) / 1e3: 0.0}
    if len(late):
        images |= {late[-1]: 3.0, late[0]: 2.0, late[0] - (late[0] - days[ordinary][-1]) / 1e3: 0.0}
    line = {"knots": np.transpose(sorted(images.items())), "origin": 0.0, "unit": 1.0}
    return line | {"fill": middle, "low": days[0], "high": days[-1], "reach": 1.0}
