"""How wrong a prediction gets past a column's range, judged by a backtest within that range.

Past the data, the model keeps the pattern that it has at the edge, and adds a straight line. The
backtest does that from points within the range, and compares it with what the model learned there.
Where the real forecast departs from that rule, the difference counts as a further error.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..._inputs.data import Data
from ..._learning.losses import Loss
from ..._rbf.network import RBFNetwork
from ..sweeps import Sweeps
from ..trends import EDGE
from .sample import TINY
from .seasons import outputs_and_season

_N_STEPS = 16  # of a column's range
# Even steps could fall on the same phase of a season or a staircase each time, and see no error.
_INNER, _JITTER = np.arange(1, _N_STEPS), 0.4
_POINTS = np.r_[0, _INNER + _JITTER * np.sin(_INNER**2), _N_STEPS]
_FIRST_START = 4  # a backtest needs so many steps behind it, to draw its line from
# Distances past the edge, in steps. The trend levels off after half a range, as the backtests do.
_NEAR, _TESTED = np.array([0, 1 / 16, 1 / 4]), np.arange(1, _N_STEPS // 2 + 1)
_DISTANCES = np.r_[_NEAR, _TESTED, _N_STEPS]
_OVERSHOOTS = np.r_[-_DISTANCES[:0:-1], _DISTANCES] / _N_STEPS
_SWEPT = np.r_[-_DISTANCES[:0:-1], _POINTS, _N_STEPS + _DISTANCES[1:]]
_DOWN, _UP = -1, 1
_MOST_COLUMNS = 12  # the strongest; the others can hardly move a prediction
# On the variance. The model has seen both sides of a backtest's start, and only one of the edge.
_HINDSIGHT = 2.0
_SCALING = (0.5, 3.0)  # how far a backtest's errors are scaled to the size of the real forecast
# A backtest's noise counts as at least this share of the edge's. Where nothing happened, as before
# a launch, the least error would otherwise be a huge multiple of the noise.
_LEAST_NOISE = 2 / 3
# Over twice the distance, the variance grows by these factors on a random walk and a smooth curve.
_GROWTHS = (2, 4)
# Within the first step it then follows these powers of the distance. The second is above 2, since
# the neurons follow a smooth curve a little way past the edge.
_NEAR_POWERS = (1, 3)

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
    source = data.preprocessor.numbers.source
    chosen = np.argsort(-strengths[source], kind="stable")[:_MOST_COLUMNS]
    sweeps = Sweeps(data, _SWEPT / _N_STEPS, rng)
    outputs, seasons, noise = np.empty((3, len(chosen), len(network.bias), np.prod(sweeps.shape)))
    for place, column in enumerate(source[chosen]):
        own, season = outputs_and_season(network, sweeps, data.preprocessor, column)
        outputs[place], seasons[place] = own.T, season.T
        features, predicted = sweeps.features(sweeps.places(column)), loss.inverse_link(own.T).T
        noise[place] = noise_of(sweeps.cells(column), features, predicted).T
    # A target without a limit gets a remote one, from which all predictions are equally far.
    lows, highs = data.target.to_training_scale(data.target.limits)
    limits = np.where(np.isfinite(lows), lows, highs.clip(max=1e9))
    amounts = np.abs(loss.inverse_link(outputs) - limits[:, None]) + TINY

    shape = (*outputs.shape[:2], *sweeps.shape)
    curves = _Curves(
        _SWEPT,
        outputs.reshape(shape),
        (outputs - seasons).reshape(shape),
        noise.reshape(shape),
        amounts.reshape(shape).mean(axis=-1),
        loss,
    )
    sides = {way: _variances(curves.onwards(way)) for way in (_DOWN, _UP)}
    if data.splits:
        # The neurons' features stand in for the columns: they have no gaps, and time stays even.
        places = data.preprocessor.numbers.places[chosen]
        for way, variances in sides.items():
            _take_off_held_out(variances, way * data.rows.features[:, places], data.splits)
    return Drift(chosen, np.concatenate([sides[_DOWN][..., :0:-1], sides[_UP]], axis=-1))


@dataclass(frozen=True)
class _Curves:
    """Some rows' outputs at points along each of several columns."""

    steps: np.ndarray  # (n_points,)
    outputs: np.ndarray  # (n_columns, n_outputs, n_points, n_rows), like the next two
    trends: np.ndarray  # the outputs without their season
    noise: np.ndarray
    amounts: np.ndarray  # (n_columns, n_outputs, n_points): the mean prediction, from its limit
    loss: Loss

    def onwards(self, way: int) -> "_Curves":
        """Return the curves from one end of the range, through the other, and beyond it."""
        kept = np.arange(len(self.steps))[::way][len(_DISTANCES) - 1 :]
        arrays = {name: getattr(self, name) for name in ("outputs", "trends", "noise", "amounts")}
        steps = np.abs(self.steps[kept] - self.steps[kept[0]])
        return replace(self, steps=steps, **{name: own[:, :, kept] for name, own in arrays.items()})

    def misfit(self, starts: np.ndarray, ends: np.ndarray, forecast: int) -> np.ndarray:
        """Return the variances about lines that go on from some points to others.

        An amount errs in proportion to its size, so errors are scaled to the point `forecast`.
        """
        learned, noise = self.outputs[:, :, ends], self.noise[:, :, ends]
        rises = self._slopes(starts) * (self.steps[ends] - self.steps[starts])
        surprises = self.trends[:, :, ends] - self.trends[:, :, starts] - rises[..., None]
        flat = (2, *noise.shape[:2], len(ends) * noise.shape[-1])  # links want outputs before rows
        both = np.reshape([learned, learned - surprises], flat)
        errors = np.subtract(*self.loss.inverse_link(both))
        scaling = (self.amounts[..., [forecast]] / self.amounts[..., ends]).clip(*_SCALING)
        squares = np.square(errors.reshape(noise.shape) * scaling[..., None])
        # Weighted by the noise, so that neither the quietest rows nor the largest decide alone.
        return (squares / noise).sum(axis=(2, 3)) / noise.sum(axis=(2, 3))

    def _slopes(self, starts: np.ndarray) -> np.ndarray:
        """Return the slopes up to some points, as far as the latest stretch still follows them."""
        means, recent = self.trends.mean(axis=-1), np.floor((1 - EDGE) * starts).astype(np.intp)
        whole, latest = (
            (means[..., starts] - means[..., since]) / (self.steps[starts] - self.steps[since])
            for since in (0 * starts, recent)
        )
        return latest.clip(np.minimum(whole, 0), np.maximum(whole, 0))


def _variances(curves: _Curves) -> np.ndarray:
    """Return the variances at the `_DISTANCES`: (n_columns, n_outputs, len(_DISTANCES))."""
    starts, edge = np.arange(_FIRST_START, _N_STEPS + 1), np.array([_N_STEPS])
    curves = replace(
        curves, noise=np.maximum(curves.noise, _LEAST_NOISE * curves.noise[:, :, edge])
    )
    forecasts = _N_STEPS + np.arange(len(_DISTANCES))
    backtests = zip(_TESTED, forecasts[len(_NEAR) : -1], strict=True)
    tested = [curves.misfit(starts[:-n], starts[n:], forecast) for n, forecast in backtests]
    power = np.interp((tested[1] + TINY) / (tested[0] + TINY), _GROWTHS, _NEAR_POWERS)
    near = [tested[0] * share**power for share in _NEAR]
    farthest = 2 * tested[-1]  # past the longest backtest, the error grows as a random walk's does
    departures = [curves.misfit(edge, np.array([point]), point) for point in forecasts]
    found = np.maximum.accumulate(_HINDSIGHT * np.array([*near, *tested, farthest]) + departures)
    return np.moveaxis(found, 0, -1)


def _take_off_held_out(
    variances: np.ndarray, values: np.ndarray, splits: list[tuple[np.ndarray, np.ndarray]]
) -> None:
    """Subtract in place what the noise holds already, where splits reach past their own range."""
    reaches = np.vstack([values[test] - values[train].max(axis=0) for train, test in splits])
    distances = _N_STEPS * np.median(reaches, axis=0) / (np.ptp(values, axis=0) + 1e-30)
    for distance, tables in zip(distances, variances, strict=True):
        for table in tables:
            table[:] = (table - np.interp(distance, _DISTANCES, table)).clip(0)
