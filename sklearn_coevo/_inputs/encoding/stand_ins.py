"""Finds dates such as 1900-01-01 or 9999-12-31, which stand for "unknown" or "never"."""

import numpy as np

from .numbers import Map

NO_STAND_INS = np.array([-np.inf, -np.inf, np.inf, np.inf])  # as `stand_in_limits`
_DATES_PER_STAND_IN = 8  # on each side, at most one distinct date in so many is a stand-in
_LEAST_SPAN = 365.0  # in days: the start of the next season is no stand-in
_HEIGHTS = (2.0, 4.0)  # of the nearest and the farthest, in the feature that marks them
# A date counts as a stand-in within this share of the empty stretch before one, and within a day
# beyond it. It may arrive with a time of day, or in another zone.
_NEAR = 0.1
_SECOND = 1 / 86_400  # in days


def ordinary_dates(days: np.ndarray) -> slice:
    """Return the part of the distinct `days` that is left without the stand-ins.

    These are the few dates beyond an empty stretch that is longer than the span of the others,
    times their number. Many dates after a pause are more likely a series that goes on.
    """
    first = len(days) // _DATES_PER_STAND_IN
    last = len(days) - 1 - first
    while True:
        span = max(days[last] - days[first], _LEAST_SPAN)
        n_early, n_late = np.sum(days < days[first] - span), np.sum(days > days[last] + span)
        earliest, latest = days[first] - span * max(1, n_early), days[last] + span * max(1, n_late)
        reached = np.flatnonzero((earliest <= days) & (days <= latest))
        if len(reached) == last + 1 - first:
            return slice(first, last + 1)
        first, last = reached[0], reached[-1]


def stand_in_limits(days: np.ndarray, ordinary: slice) -> np.ndarray:
    """Return the entry of `Numbers.stand_ins`."""
    early = days[: ordinary.start + 1][-2:]  # the last stand-in, and the first ordinary date
    late = days[ordinary.stop - 1 :][:2]
    until = early[0] + _NEAR * (early[1] - early[0]) if ordinary.start else -np.inf
    since = late[1] - _NEAR * (late[1] - late[0]) if len(late) > 1 else np.inf
    return np.array([days[0] - 1, until, since, days[-1] + 1])


def stand_in_map(days: np.ndarray, ordinary: slice) -> Map:
    """Return the map of a feature that is 0 for ordinary dates, and tells the stand-ins apart."""
    middle, (_, until, since, _) = days[ordinary][0], stand_in_limits(days, ordinary)
    corners, images = [middle], [0.0]
    sides = (-1, until, days[: ordinary.start][::-1]), (1, since, days[ordinary.stop :])
    for way, limit, outwards in sides:
        if len(outwards):
            heights = np.linspace(*_HEIGHTS, len(outwards))
            corners += [limit - way * _SECOND, limit, *outwards]
            images += [0.0, *way * np.r_[heights[0], heights]]
    line = {"knots": np.sort([corners, images]), "origin": 0.0, "unit": 1.0}
    return line | {"fill": middle, "low": days[0], "high": days[-1], "reach": 1.0}
