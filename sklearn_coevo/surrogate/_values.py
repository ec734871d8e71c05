"""What is done to true values before a model sees them: penalties go, and the rest are warped."""

import numpy as np

# A penalty lies this many times further above the other values than they spread.
_PENALTY_GAP = 10
# Transforms (gap + shift) ** power of the gap to the best value, the linear one first. A power
# near 0 is a logarithm. Shifts are in first deciles of the gaps.
_WARP_POWERS, _WARP_SHIFTS = np.array(
    [(1, 1)] + [(power, shift) for power in (0.5, 0.75, 1.4, 2, 0.01) for shift in (0.1, 1, 5)]
).T


def is_error_code(values: np.ndarray) -> np.ndarray:
    """Mark a value that no computation seems to have given, unless it is among the best.

    It keeps coming back where others hardly do, or it is the only whole number.
    """
    distinct, counts = np.unique(values, return_counts=True)
    repeats, whole = counts - 1, distinct == distinct.round()
    odd = (repeats > 2 * (repeats.sum() - repeats)) | (whole & (whole.sum() == 1))
    odd[: len(distinct) // 2 or 1] = False
    return np.isin(values, distinct[odd])


def least_penalty(values: np.ndarray) -> float:
    """Return the least of the values that lie far above the others, or else infinity."""
    distinct = np.unique(values)
    below, above = distinct[2:-1], distinct[3:]  # two values show no spread to judge by
    gaps = (above - below) / _PENALTY_GAP
    # A few lucky hits also lie far below the rest, but those are then many and spread widely.
    few = np.arange(len(above), 0, -1) <= len(distinct) / 2
    apart = (gaps > below - distinct[0]) & (few | (gaps > distinct[-1] - above))
    return float(above[apart].min(initial=np.inf))


def warps(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return increasing transforms of the values, one a column, and their slopes' logarithms."""
    gaps = values - values.min()
    positive = np.sort(gaps[gaps > 0]) if gaps.any() else np.ones(1)
    near = positive[len(positive) // 10]
    shifted = np.minimum(gaps, 1e50 * near)[:, None] / near + _WARP_SHIFTS  # no power overflows
    warped = shifted**_WARP_POWERS
    return warped - warped.min(axis=0), np.log(_WARP_POWERS * warped / shifted)


def interpolate(x: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Interpolate between sorted pairs, and continue beyond both ends, so that order is kept."""
    if xs[-1] <= xs[0]:
        return np.full(len(x), ys[0])
    middle = len(xs) // 2  # the better half says more about what lies below it
    end = middle if xs[middle] > xs[0] else -1
    slope = (ys[end] - ys[0]) / (xs[end] - xs[0])
    return np.interp(x, xs, ys) + slope * (x - np.clip(x, xs[0], xs[-1]))
