"""How wrong a prediction gets past a column's range, judged by a backtest within that range.

Past the data, the model keeps the pattern that it has at the edge, and adds a straight line. The
backtest does that from points within the range, and compares it with what the model learned there.
Where the real forecast departs from that rule, the difference counts as a further error.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._inputs.data import Data
from ..._learning.losses import Loss
from ..._rbf.network import RBFNetwork
from ..sweeps import Sweeps
from .sample import TINY

_N_STEPS = 16  # of a column's range
# Even steps could fall on the same phase of a season or a staircase each time, and see no error.
_INNER = np.arange(1, _N_STEPS)
_POINTS = np.r_[0, _INNER + 0.4 * np.sin(_INNER**2), _N_STEPS]
_FIRST_START = 4  # a backtest needs so many steps behind it, to draw its line from
# Distances past the edge, in steps. The trend levels off after half a range, as the backtests do.
_NEAR, _TESTED = np.array([0, 1 / 16, 1 / 4]), np.arange(1, _N_STEPS // 2 + 1)
_DISTANCES = np.r_[_NEAR, _TESTED, _N_STEPS]
_OVERSHOOTS = np.r_[-_DISTANCES[:0:-1], _DISTANCES] / _N_STEPS
_MOST_COLUMNS = 12  # the strongest; the others can hardly move a prediction
# On the variance. The model has seen both sides of a backtest's start, and only one of the edge.
_HINDSIGHT = 2.0
_SCALING = (0.5, 3.0)  # how far a backtest's errors are scaled to the level of the real forecast
# Over twice the distance, the variance of a random walk and of a wrong slope grow by these factors.
_GROWTHS = (2, 4)
_NEAR_POWERS = (1, 3)  # of the distance, that their variances then follow within the first step

# Rows as they were read, their features and their predictions -> their noise
NoiseOf = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Drift:
    """The variance that a row adds past the range of some numbers, in units of its noise's."""

    numbers: np.ndarray  # their places among the neurons' numbers
    variances: np.ndarray  # (len(numbers), n_outputs, len(_OVERSHOOTS))

    def variance(self, overshoot: np.ndarray) -> np.ndarray:
        """Return (n_rows, n_outputs), given the overshoot of all numbers: (n_numbers, n_rows)."""
        found = np.zeros((self.variances.shape[1], overshoot.shape[1]))
        for number, tables in zip(self.numbers, self.variances, strict=True):
            if overshoot[number].any():
                found += [np.interp(overshoot[number], _OVERSHOOTS, table) for table in tables]
        return found.T


def learn_drift(
    network: RBFNetwork,
    loss: Loss,
    noise_of: NoiseOf,
    data: Data,
    strengths: np.ndarray,
    rng: np.random.Generator,
) -> Drift:
    """Backtest the numbers of greatest `strengths`, downwards and upwards."""
    source, n_outputs = data.preprocessor.numbers.source, len(network.bias)
    chosen = np.argsort(-strengths[source], kind="stable")[:_MOST_COLUMNS]
    points = np.r_[-_DISTANCES[:0:-1], _POINTS, _N_STEPS + _DISTANCES[1:]]
    sweeps = Sweeps(data, points / _N_STEPS, rng)
    # A target without a bound gets a remote one, from which all levels are equally far.
    lows, highs = data.target.to_training_scale(data.target.limits)
    bounds = np.where(np.isfinite(lows), lows, highs.clip(max=1e9))
    variances = np.empty((len(chosen), n_outputs, len(_OVERSHOOTS)))
    for place, number in enumerate(chosen):
        features = sweeps.features(source[number])
        outputs = network.predict(features).T
        predicted = loss.inverse_link(outputs)
        noise = noise_of(sweeps.cells(source[number]), features, predicted.T).T
        sizes = np.abs(predicted - bounds[:, None]) + TINY
        swept = np.reshape([outputs, noise, sizes], (3, n_outputs, *sweeps.shape))
        below, above = (
            _beyond_held_out(_variances(_curves(points, swept, way, loss)), data, number, way)
            for way in (-1, 1)
        )
        variances[place] = np.hstack([below[:, :0:-1], above])
    return Drift(chosen, variances)


@dataclass(frozen=True)
class _Curves:
    """Some rows' outputs from one end of a range, through the other, and on at the `_DISTANCES`."""

    steps: np.ndarray  # (n_points,), from 0
    outputs: np.ndarray  # (n_outputs, n_points, n_rows), like `noise`
    noise: np.ndarray
    levels: np.ndarray  # (n_outputs, n_points): the mean prediction's distance from its bound
    loss: Loss

    def misfit(self, starts: np.ndarray, ends: np.ndarray, forecast: int) -> np.ndarray:
        """Return each output's variance about lines that go on from some points to others.

        An amount errs in proportion to its level, so errors are scaled to the point `forecast`.
        """
        means, noise = self.outputs.mean(axis=2, keepdims=True), self.noise[:, ends]
        further = self.steps[ends, None] / self.steps[starts, None] - 1
        lines = self.outputs[:, starts] + further * (means[:, starts] - means[:, :1])
        both = np.reshape([lines, self.outputs[:, ends]], (2, len(noise), -1))
        errors = np.subtract(*self.loss.inverse_link(both)).reshape(noise.shape)
        errors *= (self.levels[:, [forecast]] / self.levels[:, ends]).clip(*_SCALING)[:, :, None]
        # Weighted by the noise, so that neither the quietest rows nor the largest decide alone.
        return (np.square(errors) / noise).sum(axis=(1, 2)) / noise.sum(axis=(1, 2))


def _curves(points: np.ndarray, swept: np.ndarray, way: int, loss: Loss) -> _Curves:
    """Return the curves that lead downwards or upwards, without what lies behind their start."""
    onwards = np.arange(len(points))[::way][len(_DISTANCES) - 1 :]
    outputs, noise, sizes = swept[:, :, onwards]
    steps = np.abs(points[onwards] - points[onwards[0]])
    return _Curves(steps, outputs, noise, sizes.mean(axis=2), loss)


def _variances(curves: _Curves) -> np.ndarray:
    """Return each output's variance at the `_DISTANCES`."""
    starts, edge = np.arange(_FIRST_START, _N_STEPS + 1), np.array([_N_STEPS])
    forecasts = _N_STEPS + np.arange(len(_NEAR), len(_DISTANCES))
    backtests = zip(_TESTED, forecasts[:-1], strict=True)
    tested = [curves.misfit(starts[:-n], starts[n:], forecast) for n, forecast in backtests]
    departures = [curves.misfit(edge, np.array([forecast]), forecast) for forecast in forecasts]
    # Past the longest backtest, the error grows as a random walk's does.
    found = np.maximum.accumulate(_HINDSIGHT * np.array([*tested, 2 * tested[-1]]) + departures)
    # The second step tells a rough curve from a smooth one, which the neurons follow for a while.
    power = np.interp((tested[1] + TINY) / (tested[0] + TINY), _GROWTHS, _NEAR_POWERS)
    return np.vstack([found[0] * _NEAR[:, None] ** power, found]).T


def _beyond_held_out(variances: np.ndarray, data: Data, number: int, way: int) -> np.ndarray:
    """Take off what the noise holds already, since the user's splits reach past their own range."""
    if not data.splits:
        return variances
    values = way * data.rows.features[:, data.preprocessor.numbers.places[number]]
    reaches = np.concatenate([values[test] - values[train].max() for train, test in data.splits])
    usual = _N_STEPS * np.median(reaches) / (np.ptp(values) + 1e-30)
    return np.array([(own - np.interp(usual, _DISTANCES, own)).clip(0) for own in variances])
