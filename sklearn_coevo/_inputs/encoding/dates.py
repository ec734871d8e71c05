"""Learns the features that only dates and times have: their cycles, and the month's days."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.linear_model import Ridge

from .effects import MAX_CONTROLS
from .encoders import Cycles, MonthDays, day_of_month

_HEIGHT = 1.3  # of a cycle that the data covers in full
_LEAST_ROUNDS = 0.75  # of a cycle; half a round more gives it its full height
_MONTH = 365.2425 / 12
_MONTH_END = 3  # so many last days of a month are told apart, whatever its length
# Standard errors by which some day of the month stands out, where its features start and are full.
# Without such a day, neurons would use them to learn single dates, and repeat these in a forecast.
_MONTHLY_EVIDENCE = (3.3, 4.3)


def cycles_of(
    j: int,
    days: np.ndarray,
    periods: tuple[float, ...],
    ordinary: np.ndarray,
    first_place: int,
    is_monotone: bool,
) -> Cycles:
    """Return a sine and a cosine for each period that the distinct `days` cover.

    A monotone date needs one more round, or a cycle could stand in for a forbidden trend.
    """
    lengths = np.array(periods)
    heights = _heights(days, lengths, _LEAST_ROUNDS + is_monotone)
    lengths, heights = (part[heights > 0].repeat(2)[:, None] for part in (lengths, heights))
    phases, count = np.resize([0, np.pi / 2], lengths.shape), len(lengths)
    source, places = np.full(count, j), first_place + np.arange(count)
    return Cycles(source, places, ordinary, 2 * np.pi / lengths, phases, heights, lengths == 7)


def month_days_of(j: int, height: float, ordinary: np.ndarray, first_place: int) -> MonthDays:
    """Return the day of the month and the nearness of its end; nothing if their height is 0."""
    table = np.zeros((2, 32))
    table[0, 1:] = np.linspace(-height, height, 31)
    # A month's last days are those that are followed, so many days later, by the next one's first.
    table[1, 1 : _MONTH_END + 1] = np.linspace(0, height, _MONTH_END + 1)[1:]
    offsets, count = np.array([[0], [_MONTH_END]]), 2 if height else 0
    places = first_place + np.arange(count)
    return MonthDays(np.full(count, j), places, ordinary, offsets[:count], table[:count])


def monthly_height(days: np.ndarray, signals: np.ndarray, features: np.ndarray) -> float:
    """Return the height of the month's features, by how clearly some day of it stands out.

    Each date's mean residual is compared with that of a week before, which takes out the weekday
    and a wandering level. Normal scores of these changes are then tested for each day of the month.
    """
    dates, places = np.unique(np.floor(days), return_inverse=True)
    if len(dates) < 2 or not _heights(dates, np.array(_MONTH)):
        return 0.0
    controls = features[:, :MAX_CONTROLS].astype(np.float64)
    residuals = signals - Ridge().fit(controls, signals).predict(controls).reshape(signals.shape)
    means = [np.bincount(places, own) / np.bincount(places) for own in residuals.T]
    changes = [own - np.interp(dates - 7, dates, own) for own in means]
    scores = ndtri(rankdata(changes, axis=1) / (len(dates) + 1))
    clearest = 0.0
    for offset in (0, _MONTH_END):  # counted from the month's start, and from near its end
        numbers = day_of_month(dates + offset)
        sums = np.abs([np.bincount(numbers, own) for own in scores])
        clearest = max(clearest, (sums / np.sqrt(np.bincount(numbers).clip(1))).max())
    return float(np.interp(clearest, _MONTHLY_EVIDENCE, (0, _HEIGHT)))


def _heights(
    days: np.ndarray, lengths: np.ndarray, least_rounds: float = _LEAST_ROUNDS
) -> np.ndarray:
    """Let a cycle fade in as the days come round it, unless they all lie a cycle or more apart."""
    is_resolved = np.diff(days).min() < 0.9 * lengths
    return _HEIGHT * np.clip(2 * np.ptp(days) / lengths - 2 * least_rounds, 0, 1) * is_resolved
