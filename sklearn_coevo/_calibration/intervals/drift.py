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
_HINDSIGHT = 1.5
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
    variances = np.empty((len(chosen), n_outputs, len(_OVERSHOOTS)))
    for place, number in enumerate(chosen):
        features = sweeps.features(source[number])
        outputs = network.predict(features)
        noise = noise_of(sweeps.cells(source[number]), features, loss.inverse_link(outputs.T).T)
        curves, noise = (part.T.reshape(n_outputs, *sweeps.shape) for part in (outputs, noise))
        sides = []
        for way in (-1, 1):
            onwards = np.arange(len(points))[::way][len(_DISTANCES) - 1 :]
            places_along = way * (points[onwards] - points[onwards[0]])
            found = _variances(_Curves(places_along, curves[:, onwards], noise[:, onwards], loss))
            sides.append(_beyond_held_out(found, data, number, way))
        variances[place] = np.hstack([sides[0][:, :0:-1], sides[1]])
    return Drift(chosen, variances)


@dataclass(frozen=True)
class _Curves:
    """Some rows' outputs from one end of a range, through the other, and on at the `_DISTANCES`."""

    steps: np.ndarray  # (n_points,)
    outputs: np.ndarray  # (n_outputs, n_points, n_rows), like `noise`
    noise: np.ndarray
    loss: Loss

    def misfit(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return each output's variance about lines that go on from some points to others."""
        means, n_outputs = self.outputs.mean(axis=2, keepdims=True), len(self.outputs)
        further = self.steps[ends, None] / self.steps[starts, None] - 1
        lines = self.outputs[:, starts] + further * (means[:, starts] - means[:, :1])
        both = np.reshape([lines, self.outputs[:, ends]], (2, n_outputs, -1))
        forecast, learned = self.loss.inverse_link(both)
        # Weighted by the noise, so that neither the quietest rows nor the largest decide alone.
        noise = self.noise[:, ends].reshape(n_outputs, -1)
        return (np.square(forecast - learned) / noise).sum(axis=1) / noise.sum(axis=1)


def _variances(curves: _Curves) -> np.ndarray:
    """Return each output's variance at the `_DISTANCES`."""
    starts = np.arange(_FIRST_START, _N_STEPS + 1)
    tested = np.maximum.accumulate([curves.misfit(starts[:-n], starts[n:]) for n in _TESTED])
    # The second step tells a rough curve from a smooth one, which the neurons follow for a while.
    power = np.interp((tested[1] + TINY) / (tested[0] + TINY), _GROWTHS, _NEAR_POWERS)
    near, far = tested[0] * _NEAR[:, None] ** power, 2 * tested[-1]
    edge = np.array([_N_STEPS])
    departures = np.array([curves.misfit(edge, edge + k) for k in range(len(_DISTANCES))])
    departures[: len(_NEAR)] = departures[len(_NEAR)] * _NEAR[:, None] ** power
    return np.maximum.accumulate(_HINDSIGHT * np.vstack([near, tested, far]) + departures).T


def _beyond_held_out(variances: np.ndarray, data: Data, number: int, way: int) -> np.ndarray:
    """Take off what the noise holds already, since the user's splits reach past their own range."""
    if not data.splits:
        return variances
    values = way * data.rows.features[:, data.preprocessor.numbers.places[number]]
    reaches = np.concatenate([values[test] - values[train].max() for train, test in data.splits])
    usual = _N_STEPS * np.median(reaches) / (np.ptp(values) + 1e-30)
    return np.array([(own - np.interp(usual, _DISTANCES, own)).clip(0) for own in variances])
