"""How wrong a prediction gets past a column's range, judged by a backtest within that range.

Past the data, the model keeps the pattern that it has at the edge, and adds a straight line. The
backtest does that from points within the range, and compares it with what the model learned there.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._inputs.data import Data
from ..._learning.losses import Loss
from ..._rbf.network import RBFNetwork
from ..sweeps import Sweeps

_N_STEPS = 16  # of a column's range
_FIRST_START = 4  # a backtest needs so many steps behind it, to draw its line from
# In ranges past the edge. The trend levels off after half a range, and so do the backtests.
_TESTED = np.arange(_N_STEPS // 2 + 1) / _N_STEPS
_DISTANCES = np.r_[_TESTED, 1]
_OVERSHOOTS = np.r_[-_DISTANCES[:0:-1], _DISTANCES]
_MOST_COLUMNS = 12  # the strongest; the others can hardly move a prediction
# On the variance. The model has seen both sides of a backtest's start, and only one of the edge.
_HINDSIGHT = 2.0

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
    sweeps = Sweeps(data, np.linspace(0, 1, _N_STEPS + 1), rng)
    variances = np.empty((len(chosen), n_outputs, len(_OVERSHOOTS)))
    for place, number in enumerate(chosen):
        features = sweeps.features(source[number])
        outputs = network.predict(features)
        noise = noise_of(sweeps.cells(source[number]), features, loss.inverse_link(outputs.T).T)
        curves, noise = (part.T.reshape(n_outputs, *sweeps.shape) for part in (outputs, noise))
        below, above = (
            _beyond_held_out(_backtest(curves[:, ::way], noise[:, ::way], loss), data, number, way)
            for way in (-1, 1)
        )
        variances[place] = np.hstack([below[:, :0:-1], above])
    return Drift(chosen, variances)


def _backtest(curves: np.ndarray, noise: np.ndarray, loss: Loss) -> np.ndarray:
    """Return each output's variance at the `_DISTANCES` past the end of some curves.

    `curves` are the network's outputs. They and `noise` are (n_outputs, n_points, n_rows).
    """

    def variance(outputs: np.ndarray, points: np.ndarray) -> np.ndarray:
        forecast, learned = (part.reshape(len(curves), -1) for part in (outputs, curves[:, points]))
        errors = loss.inverse_link(forecast) - loss.inverse_link(learned)
        # Weighted by the noise, so that neither the quietest rows nor the largest decide alone.
        sizes = noise[:, points].reshape(errors.shape)
        return (np.square(errors) / sizes).sum(axis=1) / sizes.sum(axis=1)

    means, tested = curves.mean(axis=2, keepdims=True), [np.zeros(len(curves))]
    for n_ahead in range(1, len(_TESTED)):
        starts = np.arange(_FIRST_START, _N_STEPS + 1 - n_ahead)
        slopes = (means[:, starts] - means[:, :1]) / starts[:, None]
        tested.append(_HINDSIGHT * variance(curves[:, starts] + n_ahead * slopes, starts + n_ahead))
    found = np.maximum.accumulate(tested)
    # A whole range out, the error has grown as a random walk's, and half a range's rise is missing.
    whole_rise = variance(curves[:, :1], np.array([_N_STEPS]))
    return np.vstack([found, 2 * found[-1] + whole_rise / 4]).T


def _beyond_held_out(variances: np.ndarray, data: Data, number: int, way: int) -> np.ndarray:
    """Take off what the noise holds already, since the user's splits reach past their own range."""
    if not data.splits:
        return variances
    values = way * data.rows.features[:, data.preprocessor.numbers.places[number]]
    reaches = np.concatenate([values[test] - values[train].max() for train, test in data.splits])
    usual = np.median(reaches) / (np.ptp(values) + 1e-30)
    return np.array([(own - np.interp(usual, _DISTANCES, own)).clip(0) for own in variances])
