"""An increasing map that brings far-flung targets together and opens crowded ones.

It moves no quantile, so the quantile losses are learned on its images. There a far segment is
within a network's reach, and a mistyped target cannot swamp the loss.
"""

from dataclasses import dataclass

import numpy as np

# The targets' density is measured in overlapping windows, each a few of so many equal steps.
_N_STEPS, _WINDOW_STEPS = 128, 4
_TOLERANCE = 8.0  # a window up to so many times as wide or as narrow as is typical stays as it is
_REACH = 20.0  # in typical windows: so far a window's scale holds, and then the map is a logarithm
_FARTHEST = 1e30  # in typical windows; it keeps the ratios finite
_STRIDE = 0.2  # of that reach, from one corner of the broken line to the next


@dataclass(frozen=True, eq=False)
class Warp:
    """A broken line from targets to their images, which goes on straight past its ends.

    Where the targets are typically dense, it is the identity.
    """

    values: np.ndarray
    images: np.ndarray

    @property
    def stretches(self) -> np.ndarray:
        """Return the slope of `undo` on each piece."""
        return np.diff(self.values) / np.diff(self.images)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Return the images of values."""
        return _along(values, self.values, self.images)

    def undo(self, images: np.ndarray) -> np.ndarray:
        """Return the values of images."""
        return _along(images, self.images, self.values)

    def stretch(self, images: np.ndarray) -> np.ndarray:
        """Return the derivative of `undo`."""
        return self.stretches[self.images[1:-1].searchsorted(images, "right")]


def learn_warp(targets: np.ndarray) -> Warp | None:
    """Return the map for one output, or None if its targets can stay as they are."""
    distinct, counts = np.unique(targets, return_counts=True)
    if len(distinct) < 3:
        return None
    # A value on many rows counts less than they do, so that a spike sets no scale.
    sizes = np.sqrt(counts)
    places = sizes.cumsum() - sizes / 2
    edges = np.interp(np.linspace(places[0], places[-1], _N_STEPS + 1), places, distinct)
    starts, ends = edges[:-_WINDOW_STEPS], edges[_WINDOW_STEPS:]
    widths = np.maximum(ends - starts, np.spacing(np.abs(starts)))
    middle = np.argsort(widths)[len(widths) // 2]
    typical = widths[middle]
    with np.errstate(over="ignore"):
        bounds = starts[middle] + np.array([-_FARTHEST, _FARTHEST]) * typical
    starts, ends, distinct = (part.clip(*bounds) for part in (starts, ends, distinct))
    widths = widths.clip(max=np.ptp(distinct))
    stretches = widths / widths.clip(typical / _TOLERANCE, typical * _TOLERANCE)

    def stretch_at(value: float) -> float:
        distances = np.maximum(starts - value, value - ends)
        return np.maximum(stretches, distances / (_REACH * typical)).min()

    values, slopes = [distinct[0]], []
    while values[-1] < distinct[-1]:
        slopes.append(stretch_at(values[-1]))
        step = _STRIDE * _REACH * typical * slopes[-1]
        values.append(np.nextafter(values[-1] + step, np.inf))
    if set(slopes) == {1}:
        return None
    images = np.append(0, np.cumsum(np.diff(values) / slopes))
    images += starts[middle] - np.interp(starts[middle], values, images)
    is_corner = np.r_[True, np.diff(slopes) != 0, True]
    return Warp(np.array(values)[is_corner], images[is_corner])


def _along(points: np.ndarray, corners: np.ndarray, images: np.ndarray) -> np.ndarray:
    piece = corners[1:-1].searchsorted(points, "right")
    slopes = np.diff(images) / np.diff(corners)
    return images[piece] + (points - corners[piece]) * slopes[piece]
