"""The quantiles of one output's errors, among held-out rows of a like prediction and noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit, ndtri

from .sample import Sample, SortedValues, hat_basis, knots_at
from .spacing import Spacing, learn_spacing

# The errors' quantiles are kept at these levels, which are symmetric about a half.
LEVELS = np.r_[0.001, 0.004, 0.01, np.linspace(0.025, 0.975, 39), 0.99, 0.996, 0.999]
_LOG_ODDS = logit(LEVELS)
_TAIL_LEVELS = 4  # past the last level, a tail goes on at the slope across so many outer levels
# The numbers of knots in the prediction and in the noise, over the cube root of the rows.
_PREDICTION_KNOTS, _NOISE_KNOTS = 0.4, 0.2
_LEAST_NOISE_STEP = 0.1  # in its logarithm; rows that differ less are not told apart
_POOLED_ROWS = 40  # each node is shrunk towards all the errors, which count as so many rows


@dataclass(frozen=True, eq=False)
class Shape:
    """A grid over the prediction and the logarithm of the noise, interpolated bilinearly."""

    knots: np.ndarray  # predictions
    noise_knots: np.ndarray  # logarithms
    quantiles: np.ndarray  # (n_knots, n_noise_knots, len(LEVELS)), of `spacing.errors`
    deviations: np.ndarray  # (n_knots, n_noise_knots), in units of the noise
    spacing: Spacing

    def ends(self, predicted: np.ndarray, noise: np.ndarray, tail: float) -> np.ndarray:
        """Return the targets that leave the share `tail` below and above them: (2, n_rows)."""
        log_odds = logit(tail)
        tables = np.array([at_odds(self.quantiles, log_odds), at_odds(self.quantiles, -log_odds)])
        return self.spacing.targets(self._interpolate(tables, predicted, noise), predicted, noise)

    def deviation(self, predicted: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return the deviation of the normal error that covers 90% as this one does."""
        return noise * self._interpolate(self.deviations, predicted, noise)

    def _interpolate(
        self, grid: np.ndarray, predicted: np.ndarray, noise: np.ndarray
    ) -> np.ndarray:
        """Turn (..., n_knots, n_noise_knots) into (..., n_rows)."""
        by_noise_knot = hat_basis(predicted, self.knots) @ grid
        return (by_noise_knot * hat_basis(np.log(noise), self.noise_knots)).sum(axis=-1)


@dataclass(frozen=True)
class Evidence:
    """How much the held-out rows can say."""

    n_rows: float  # the effective sample size
    design_effect: float  # see `sample.design_effect`
    prior_weight: float  # 0 to 1: how far a normal error replaces what very few rows show


def learn_shape(
    sample: Sample,
    y: np.ndarray,
    predicted: np.ndarray,
    noise: np.ndarray,
    limits: np.ndarray,
    evidence: Evidence,
) -> Shape:
    """Take weighted quantiles of the errors at each node. Arrays of rows are (n_rows,).

    A row counts for a node as much as that node counts for it in the interpolation.
    """
    trust, logs = 1 - evidence.prior_weight, np.log(noise)
    knots = knots_at(predicted, _knot_levels(_PREDICTION_KNOTS, evidence.n_rows))
    noise_knots = knots_at(logs, _knot_levels(_NOISE_KNOTS, evidence.n_rows), _LEAST_NOISE_STEP)
    grid = (len(knots), len(noise_knots))
    nearness = hat_basis(predicted, knots).T[:, None] * hat_basis(logs, noise_knots).T
    by_node = (nearness.reshape(-1, len(y)) + _POOLED_ROWS / evidence.n_rows) * sample.weights

    spacing = learn_spacing(y, sample.weights, limits, trust)
    errors = SortedValues(spacing.errors(y, predicted, noise), evidence.design_effect)
    sizes = SortedValues(np.abs(y - predicted) / noise)
    quantiles = np.reshape([errors.quantiles(weights, LEVELS) for weights in by_node], (*grid, -1))
    deviations = np.reshape([sizes.deviation(weights) for weights in by_node], grid)
    return Shape(
        knots=knots,
        noise_knots=noise_knots,
        quantiles=trust * quantiles + evidence.prior_weight * ndtri(LEVELS),
        deviations=trust * deviations + evidence.prior_weight,
        spacing=spacing,
    )


def _knot_levels(density: float, n_rows: float) -> np.ndarray:
    """Return Chebyshev nodes in (0, 1). They crowd at the ends, where segments are small."""
    count = max(1, round(density * n_rows ** (1 / 3)))
    return (1 - np.cos(np.pi * (np.arange(count) + 0.5) / count)) / 2


def at_odds(quantiles: np.ndarray, log_odds: float) -> np.ndarray:
    """Interpolate or extrapolate quantiles (..., len(LEVELS)), linearly in the level's log odds."""
    after = int(_LOG_ODDS.searchsorted(log_odds))
    if after == 0:
        start, end = 0, _TAIL_LEVELS - 1
    elif after == len(LEVELS):
        start, end = -1, -_TAIL_LEVELS
    else:
        start, end = after - 1, after
    share = (log_odds - _LOG_ODDS[start]) / (_LOG_ODDS[end] - _LOG_ODDS[start])
    return quantiles[..., start] + share * (quantiles[..., end] - quantiles[..., start])
