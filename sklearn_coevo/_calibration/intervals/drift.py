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
from .seasons import add_season

# Positions along a column are counted in steps: its range goes from 0 to _N_STEPS.
_N_STEPS = 16
# Even steps could fall on the same phase of a season or a staircase each time, and see no error.
_INNER = np.arange(1, _N_STEPS)
_JITTER = 0.4 * np.sin(_INNER**2)  # irregular, but the same in every fit
_WITHIN = np.r_[0, _INNER + _JITTER, _N_STEPS]
_FIRST_START = 4  # a backtest needs so many steps behind it, to draw its line from
_NEAR = np.array([0, 1 / 16, 1 / 4])  # distances too short to backtest
_HORIZONS = np.arange(1, _N_STEPS // 2 + 1)  # to half a range, where the trend levels off
_DISTANCES = np.r_[_NEAR, _HORIZONS, _N_STEPS]  # past an edge, at which a variance is kept
_SWEPT = np.r_[-_DISTANCES[:0:-1], _WITHIN, _N_STEPS + _DISTANCES[1:]]  # below, within, above
# The same distances on both sides, in widths of the range. They are negative below it.
_OVERSHOOTS = np.r_[-_DISTANCES[:0:-1], _DISTANCES] / _N_STEPS
_DOWN, _UP = -1, 1

_MOST_COLUMNS = 12  # the strongest; the others can hardly move a prediction
# Multiplies a backtest's variance: the model has seen both sides of its start, but one of the edge.
_HINDSIGHT = 2.0
_SCALING_BOUNDS = (0.5, 3.0)  # of the factor that scales a backtest's errors to the real forecast
_REMOTE_LIMIT = 1e9  # for a target without one: all predictions are about equally far from it
# A backtest's noise counts as at least this share of the edge's. Where nothing happened, as before
# a launch, the least error would otherwise be a huge multiple of the noise.
_LEAST_NOISE = 2 / 3
# Over twice the distance, the variance grows by these factors on a random walk and a smooth curve.
_GROWTHS = (2, 4)
# Within the first step it then follows these powers of the distance. The second is above 2, since
# the neurons follow a smooth curve a little way past the edge.
_NEAR_POWERS = (1, 3)

# Rows as they were read, their features and their predictions -> their noise
type NoiseOf = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Drift:
    """The variance that a row adds past the range of numeric columns, over its noise squared."""

    numbers: np.ndarray  # the backtested columns, as positions in `preprocessor.numbers`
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
    """Backtest the numeric columns of greatest `strengths` (n_columns,), in both directions."""
    numbers = data.preprocessor.numbers
    chosen = np.argsort(-strengths[numbers.source], kind="stable")[:_MOST_COLUMNS]
    curves = _sweep(network, loss, noise_of, data, numbers.source[chosen], rng)
    below, above = _variances(curves.heading(_DOWN)), _variances(curves.heading(_UP))
    if data.splits:
        # The neurons' features stand in for the columns: they have no gaps, and time stays even.
        values = data.rows.features[:, numbers.places[chosen]]
        _subtract_held_out(below, -values, data.splits)
        _subtract_held_out(above, values, data.splits)
    return Drift(chosen, np.concatenate([below[..., :0:-1], above], axis=-1))  # as _OVERSHOOTS


@dataclass(frozen=True)
class _Curves:
    """Individual conditional expectation curves: some rows' outputs along several columns."""

    steps: np.ndarray  # (n_points,): each point's position. The methods take indices of points.
    outputs: np.ndarray  # (n_columns, n_outputs, n_points, n_rows), like the next two
    trends: np.ndarray  # the outputs without their season
    noise: np.ndarray
    amounts: np.ndarray  # (n_columns, n_outputs, n_points): mean distance from the target's limit
    loss: Loss

    def heading(self, direction: int) -> _Curves:
        """Return the curves from one end of the range, through the other, and beyond it.

        Point `_N_STEPS` is then the edge, and point `_N_STEPS + k` lies `_DISTANCES[k]` past it.
        """
        n_outside = len(_DISTANCES) - 1  # on each side
        kept = np.arange(len(self.steps))[::direction][n_outside:]
        arrays = {name: getattr(self, name) for name in ("outputs", "trends", "noise", "amounts")}
        steps = np.abs(self.steps[kept] - self.steps[kept[0]])
        return replace(self, steps=steps, **{name: own[:, :, kept] for name, own in arrays.items()})

    def line_error(self, starts: np.ndarray, ends: np.ndarray, forecast: int) -> np.ndarray:
        """Extrapolate the trend linearly from each start to its end, and compare it with the model.

        Return the mean squared error over the noise squared: (n_columns, n_outputs). An amount errs
        in proportion to its size, so errors are scaled to the amount at the point `forecast`.
        """
        learned, noise = self.outputs[:, :, ends], self.noise[:, :, ends]
        rises = self._slopes(starts) * (self.steps[ends] - self.steps[starts])
        missed = self.trends[:, :, ends] - self.trends[:, :, starts] - rises[..., None]
        errors = _predictions(self.loss, learned) - _predictions(self.loss, learned - missed)
        scaling = (self.amounts[..., [forecast]] / self.amounts[..., ends]).clip(*_SCALING_BOUNDS)
        squares = np.square(errors * scaling[..., None])
        # The mean of squares / noise**2, weighted by the noise, so that neither the quietest rows
        # nor the largest decide alone.
        return (squares / noise).sum(axis=(2, 3)) / noise.sum(axis=(2, 3))

    def _slopes(self, starts: np.ndarray) -> np.ndarray:
        """Return the gentler of the overall and the recent slope, or 0 if their signs differ."""
        means = self.trends.mean(axis=-1)

        def since(points: np.ndarray) -> np.ndarray:
            rises = means[..., starts] - means[..., points]
            return rises / (self.steps[starts] - self.steps[points])

        overall = since(np.zeros_like(starts))
        recent = since(np.floor((1 - EDGE) * starts).astype(np.intp))
        return recent.clip(np.minimum(overall, 0), np.maximum(overall, 0))


def _sweep(
    network: RBFNetwork,
    loss: Loss,
    noise_of: NoiseOf,
    data: Data,
    columns: np.ndarray,
    rng: np.random.Generator,
) -> _Curves:
    """Move some training rows to the `_SWEPT` positions, in one of the columns at a time."""
    sweeps = Sweeps(data, _SWEPT / _N_STEPS, rng)
    shape = (len(network.bias), *sweeps.shape)  # (n_outputs, n_points, n_rows)
    outputs, trends, noise = np.empty((3, len(columns), *shape))
    for k, column in enumerate(columns):
        features = sweeps.features(sweeps.places(column))
        swept = network.predict(features)
        swept, season = add_season(swept, network, sweeps, data.preprocessor, column)
        sizes = noise_of(sweeps.cells(column), features, loss.inverse_link(swept.T).T)
        outputs[k], noise[k] = swept.T.reshape(shape), sizes.T.reshape(shape)
        trends[k] = outputs[k] - season.T.reshape(shape)
    lows, highs = data.target.to_training_scale(data.target.limits)
    limits = np.where(np.isfinite(lows), lows, highs.clip(max=_REMOTE_LIMIT))
    amounts = np.abs(_predictions(loss, outputs) - limits[:, None, None]) + TINY
    return _Curves(_SWEPT, outputs, trends, noise, amounts.mean(axis=-1), loss)


def _predictions(loss: Loss, outputs: np.ndarray) -> np.ndarray:
    """Apply the inverse link, which wants (..., n_outputs, n_rows), to an array of `_Curves`."""
    n_columns, n_outputs, n_points, n_rows = outputs.shape
    flat = outputs.reshape(n_columns, n_outputs, n_points * n_rows)
    return loss.inverse_link(flat).reshape(outputs.shape)


def _variances(curves: _Curves) -> np.ndarray:
    """Return a rolling-origin backtest's variances: (n_columns, n_outputs, len(_DISTANCES))."""
    origins, edge = np.arange(_FIRST_START, _N_STEPS + 1), np.array([_N_STEPS])
    least_noise = _LEAST_NOISE * curves.noise[:, :, edge]
    curves = replace(curves, noise=np.maximum(curves.noise, least_noise))
    forecasts = range(_N_STEPS, _N_STEPS + len(_DISTANCES))  # the points from the edge on
    tested = [
        curves.line_error(origins[:-horizon], origins[horizon:], forecast)
        for horizon, forecast in zip(_HORIZONS, forecasts[len(_NEAR) : -1], strict=True)
    ]
    power = np.interp((tested[1] + TINY) / (tested[0] + TINY), _GROWTHS, _NEAR_POWERS)
    near = [tested[0] * distance**power for distance in _NEAR]
    farthest = 2 * tested[-1]  # twice the longest horizon; the variance grows as a random walk's
    # How far the real forecast departs from the line that the backtests have judged.
    departures = [curves.line_error(edge, np.array([point]), point) for point in forecasts]
    variances = _HINDSIGHT * np.array([*near, *tested, farthest]) + departures
    return np.moveaxis(np.maximum.accumulate(variances), 0, -1)  # never less at a greater distance


def _subtract_held_out(
    variances: np.ndarray, values: np.ndarray, splits: list[tuple[np.ndarray, np.ndarray]]
) -> None:
    """Subtract in place the drift that the noise has measured already.

    That is the variance at the median distance by which test rows lie above their training rows.
    `values` has the shape (n_rows, n_columns).
    """
    beyond = np.vstack([values[test] - values[train].max(axis=0) for train, test in splits])
    distances = _N_STEPS * np.median(beyond, axis=0) / (np.ptp(values, axis=0) + 1e-30)
    for distance, tables in zip(distances, variances, strict=True):
        for table in tables:
            table[:] = (table - np.interp(distance, _DISTANCES, table)).clip(0)
