"""The quantiles of one output's errors, among held-out rows of a like prediction and noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit, ndtri

from .sample import Ordered, Sample, hats, knots_at
from .spacing import Spacing, learn_spacing

# The errors' quantiles are kept at these levels, which are symmetric about a half.
LEVELS = np.r_[0.001, 0.004, 0.01, np.linspace(0.025, 0.975, 39), 0.99, 0.996, 0.999]
_ODDS = logit(LEVELS)
_TAIL_LEVELS = 4  # past the last level, a tail goes on at the slope of so many
# The grid's knots in the prediction and in the noise, times the cube root of the rows.
_PREDICTION_KNOTS, _NOISE_KNOTS = 0.4, 0.2
_LEAST_NOISE_STEP = 0.1  # in its logarithm; rows that differ less are not told apart
_POOLED_ROWS = 40  # so many rows' worth of all the errors steady each node's quantiles


@dataclass(frozen=True, eq=False)
class Shape:
    """A grid over the prediction and the logarithm of the noise. A row blends its nearest nodes."""

    knots: np.ndarray
    noise_knots: np.ndarray
    quantiles: np.ndarray  # (n_knots, n_noise_knots, len(LEVELS)), of the `spacing`'s errors
    deviations: np.ndarray  # (n_knots, n_noise_knots), in units of the noise
    spacing: Spacing

    def ends(self, predicted: np.ndarray, noise: np.ndarray, tail: float) -> np.ndarray:
        """Return the targets that leave the share `tail` below and above them: (2, n_rows)."""
        tables = np.array([at_odds(self.quantiles, odds) for odds in (logit(tail), -logit(tail))])
        return self.spacing.targets(self._blend(tables, predicted, noise), predicted, noise)

    def deviation(self, predicted: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return the deviation of the normal error that covers 90% as this one does."""
        return noise * self._blend(self.deviations, predicted, noise)

    def _blend(self, tables: np.ndarray, predicted: np.ndarray, noise: np.ndarray) -> np.ndarray:
        by_noise_knot = hats(predicted, self.knots) @ tables
        return (by_noise_knot * hats(np.log(noise), self.noise_knots)).sum(axis=-1)


@dataclass(frozen=True)
class Evidence:
    """How much the held-out rows can say."""

    n_rows: float  # the independent rows that they are worth
    design_effect: float
    prior_weight: float  # of a normal error with the target's own deviation


def learn_shape(
    sample: Sample,
    y: np.ndarray,
    predicted: np.ndarray,
    noise: np.ndarray,
    limits: np.ndarray,
    evidence: Evidence,
) -> Shape:
    """Take the errors' quantiles at each node, where a row counts by its nearness to the node."""
    trust, logs = 1 - evidence.prior_weight, np.log(noise)
    knots = knots_at(predicted, _levels(_PREDICTION_KNOTS, evidence.n_rows))
    noise_knots = knots_at(logs, _levels(_NOISE_KNOTS, evidence.n_rows), _LEAST_NOISE_STEP)
    nearness = hats(predicted, knots).T[:, None] * hats(logs, noise_knots).T
    nodes = (nearness.reshape(-1, len(y)) + _POOLED_ROWS / evidence.n_rows) * sample.weights

    spacing = learn_spacing(y, sample.weights, limits, trust)
    errors = Ordered(spacing.errors(y, predicted, noise), evidence.design_effect)
    sizes = Ordered(np.abs(y - predicted) / noise)
    grid = nearness.shape[:2]
    quantiles = np.reshape([errors.quantiles(node, LEVELS) for node in nodes], (*grid, -1))
    deviations = np.reshape([sizes.deviation(node) for node in nodes], grid)
    return Shape(
        knots=knots,
        noise_knots=noise_knots,
        quantiles=trust * quantiles + evidence.prior_weight * ndtri(LEVELS),
        deviations=trust * deviations + evidence.prior_weight,
        spacing=spacing,
    )


def _levels(density: float, n_rows: float) -> np.ndarray:
    """Return the levels of some knots. They lie closer at both ends, where segments are small."""
    count = max(1, round(density * n_rows ** (1 / 3)))
    return (1 - np.cos(np.pi * (np.arange(count) + 0.5) / count)) / 2


def at_odds(quantiles: np.ndarray, odds: float) -> np.ndarray:
    """Return the quantile at a level's log odds, from those at `LEVELS` on the last axis."""
    after = int(_ODDS.searchsorted(odds))
    if after == 0:
        start, end = 0, _TAIL_LEVELS - 1
    elif after == len(LEVELS):
        start, end = -1, -_TAIL_LEVELS
    else:
        start, end = after - 1, after
    share = (odds - _ODDS[start]) / (_ODDS[end] - _ODDS[start])
    return quantiles[..., start] + share * (quantiles[..., end] - quantiles[..., start])
