"""Brings features to one scale, on which distances between rows mean something."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

_GRID = (np.arange(500) + 0.5) / 500
# In standard deviations. It keeps the squares of absurd values finite in float32.
_FAR = 1e4


@dataclass(frozen=True, eq=False)
class Scaling:
    """A monotonic map for each feature.

    A value is clipped to ``[low, high]`` and becomes ``(value - origin) / unit``. The features in
    `bent` then go through ``gain * asinh(value) + shift``, which shortens long tails.
    """

    low: np.ndarray
    high: np.ndarray
    origin: np.ndarray
    unit: np.ndarray
    bent: np.ndarray
    gain: np.ndarray
    shift: np.ndarray

    def transform(self, features: np.ndarray) -> np.ndarray:
        """Return the scaled features, as a new array."""
        scaled = np.maximum(features, self.low)
        np.minimum(scaled, self.high, out=scaled)
        scaled -= self.origin
        scaled /= self.unit
        if len(self.bent):
            scaled[:, self.bent] = np.arcsinh(scaled[:, self.bent]) * self.gain + self.shift
        return scaled

    def overshoot(self, features: np.ndarray) -> np.ndarray:
        """Return by how many widths of their range the features had to be clipped."""
        beyond = np.abs(features - features.clip(self.low, self.high))
        return np.minimum(beyond, _FAR * (self.high - self.low)) / (self.high - self.low)

    def inverse_transform(self, scaled: np.ndarray) -> np.ndarray:
        """Return the features that `transform` would map here if it did not clip."""
        plain = scaled.copy()
        plain[:, self.bent] = np.sinh(
            ((plain[:, self.bent] - self.shift) / self.gain).clip(-50, 50)
        )
        return plain * self.unit + self.origin


def mean_and_deviation(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the weighted mean and standard deviation, whatever the values' magnitude."""
    low, high = values.min(), values.max()
    if low == high:
        return float(low), 0.0
    middle, reach = low / 2 + high / 2, high / 2 - low / 2
    units = (values - middle) / reach
    mean = weights @ units / weights.sum()
    variance = weights @ np.square(units - mean) / weights.sum()
    return float(middle + reach * mean), float(reach * np.sqrt(variance))


def learn_scaling(columns: Iterable[np.ndarray], weights: np.ndarray, robust: bool) -> Scaling:
    """Learn the map from each feature's values. `robust` also tames wild values and tails."""
    rule = _robust_rule if robust else _standard_rule
    rules = np.array([rule(values, weights) for values in columns]).reshape(-1, 6)
    low, high, origin, unit, gain, shift = np.ascontiguousarray(rules.T)
    bent = np.flatnonzero(gain)
    return Scaling(low, high, origin, unit, bent, gain[bent], shift[bent])


def _standard_rule(values: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    mean, deviation = mean_and_deviation(values, weights)
    unit = deviation or abs(mean) or 1.0
    return mean - _FAR * unit, mean + _FAR * unit, mean, unit, 0.0, 0.0


def _robust_rule(values: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    order = np.argsort(values)
    values, weights = values[order], weights[order]
    low, high = values[0], values[-1]
    if low == high:
        return _standard_rule(values, weights)
    if values.searchsorted(low, side="right") == values.searchsorted(high):
        # Two values: standardising would push a rare one out of every neuron's reach.
        mean, half = mean_and_deviation(values, weights)[0], high / 2 - low / 2
        return low - half / 2, high + half / 2, mean, half, 0.0, 0.0

    # Values far beyond the bulk neither set the scale nor leave the neurons' reach.
    bottom, top = _quantiles(values, weights, np.array([0.03, 0.97]))
    if top > bottom:
        reach = 6 * (top - bottom)
        tame = slice(values.searchsorted(bottom - reach), values.searchsorted(top + reach, "right"))
        values, weights = values[tame], weights[tame]
    mean, deviation = mean_and_deviation(values, weights)
    margin = values[-1] / 4 - values[0] / 4
    low, high = values[0] - margin, values[-1] + margin

    grid = (_quantiles(values, weights, _GRID) - mean) / deviation
    bend = _best_bend(grid) if grid[0] < grid[-1] else None
    if bend is None:
        return low, high, mean, deviation, 0.0, 0.0
    origin, unit = mean + bend[0] * deviation, bend[1] * deviation
    bent_mean, bent_deviation = mean_and_deviation(np.arcsinh((values - origin) / unit), weights)
    # The curve is steep near its origin, where a wide margin would lead far from the data.
    low, high = max(low, values[0] - unit), min(high, values[-1] + unit)
    return low, high, origin, unit, 1 / bent_deviation, -bent_mean / bent_deviation


def _quantiles(ordered: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    totals = weights.cumsum()
    # The nudge keeps rounding from deciding between two neighbours.
    return ordered[totals.searchsorted(shares * (totals[-1] * (1 - 1e-9)))]


def _best_bend(grid: np.ndarray) -> tuple[float, float] | None:
    """Return the origin and unit of the asinh that best spreads these quantiles, if one helps.

    The aim lies halfway between the values and their ranks: ranks alone would forget distances.
    """
    ranks = grid.searchsorted(grid) + grid.searchsorted(grid, side="right")
    straight = _standardise(grid)
    aim = _standardise(_standardise(ranks) + straight)
    misfit = 1 - straight @ aim / len(grid)
    if misfit < 0.02:
        return None
    origins = np.repeat(grid[[0, len(grid) // 2, -1]], 6)
    units = np.tile(2.0 ** np.arange(-4, 2), 3)
    curves = _standardise(np.arcsinh((grid - origins[:, None]) / units[:, None]))
    misfits = 1 - curves @ aim / len(grid)
    best = np.round(misfits, 6).argmin()
    return (origins[best], units[best]) if misfits[best] < 0.7 * misfit else None


def _standardise(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=-1, keepdims=True)
    return centred / np.sqrt(np.square(centred).mean(axis=-1, keepdims=True))
