"""What one numeric column of a wide table looks like: its centre, its spread and its stand-ins."""

from typing import NamedTuple

import numpy as np

# Going outwards, values are cut off where their distance from the centre jumps to a factor times
# the last one, plus some typical distances. A value that does not repeat may be part of a long
# tail, so it has to jump farther.
_REPEATED_FACTOR, _LONE_FACTOR, _TYPICAL_DISTANCES = 2.0, 10.0, 6.0


class Profile(NamedTuple):
    """One column. All but the stand-ins describe its ordinary values, which are not cut off."""

    median: float
    unit: float  # the median distance from the median, of the values that differ from it
    share: float  # of all rows, those that have such a value
    low: float
    high: float
    low_stand_in: float  # a value at or beyond these two counts as a gap; infinite if none does
    high_stand_in: float
    has_gaps: bool


def profile(nonzero: np.ndarray, n_rows: int) -> Profile:
    """Describe a column by its values other than 0. A cut-off value that repeats is a stand-in."""
    is_gap, n_zeros = np.isnan(nonzero), n_rows - len(nonzero)
    values, counts = np.unique(np.append(nonzero[~is_gap], 0.0), return_counts=True)
    counts[values == 0] = n_zeros
    values, counts = values[counts > 0], counts[counts > 0]
    if not len(values):
        return Profile(0.0, 1.0, 0.0, 0.0, 0.0, -np.inf, np.inf, True)

    low, high = _ordinary_range(values, counts)
    if 2 * n_zeros >= counts.sum():  # as for a rare word, however alike its other values are
        low, high = min(low, 0.0), max(high, 0.0)
    repeated = values[counts > 1]
    stand_ins = (
        repeated[repeated < low].max(initial=-np.inf),
        repeated[repeated > high].min(initial=np.inf),
    )

    is_ordinary = (low <= values) & (values <= high)
    values, counts = values[is_ordinary], counts[is_ordinary]
    median = _lower_median(values, counts)
    differs = values != median
    distances, counts = np.abs(values[differs] / 2 - median / 2), counts[differs]
    order = distances.argsort()
    unit = 2 * _lower_median(distances[order], counts[order]) if len(order) else 0.0
    has_gaps = is_gap.any() or np.isfinite(stand_ins).any()
    share = counts.sum() / n_rows
    return Profile(median, unit or 1.0, share, low, high, *stand_ins, has_gaps)


def _ordinary_range(distinct: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """Return the outermost values before the first jump on each side.

    Each of the sorted values counts once, so it does not matter how many rows have a stand-in.
    """
    if len(distinct) < 3:
        return float(distinct[0]), float(distinct[-1])
    middle = (len(distinct) - 1) // 2
    distances = np.abs(distinct / 64 - distinct[middle] / 64)  # divided, so that none overflows
    typical = np.partition(distances, len(distances) // 2)[len(distances) // 2]
    factors = np.where(counts > 1, _REPEATED_FACTOR, _LONE_FACTOR)

    def n_steps(side: slice) -> int:
        outwards = distances[side]
        is_jump = outwards[1:] > factors[side][1:] * outwards[:-1] + _TYPICAL_DISTANCES * typical
        # Stand-ins lie close together. Amounts that spread out past a jump are real.
        is_jump &= outwards[-1] - outwards[1:] <= outwards[:-1] + typical
        return int(is_jump.argmax()) if is_jump.any() else len(is_jump)

    first, last = middle - n_steps(np.s_[middle::-1]), middle + n_steps(np.s_[middle:])
    return float(distinct[first]), float(distinct[last])


def _lower_median(ascending: np.ndarray, counts: np.ndarray) -> float:
    totals = counts.cumsum()
    return float(ascending[totals.searchsorted(totals[-1] / 2)])
