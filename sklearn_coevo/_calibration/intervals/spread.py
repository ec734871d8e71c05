"""The distribution of a regressor's error, in the units in which training sees the target."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit, ndtri

from ..._rbf.network import RBFNetwork
from .remoteness import Anchors

# The errors' quantiles are kept at these levels, which are symmetric about a half.
LEVELS = np.r_[0.001, 0.004, 0.01, np.linspace(0.025, 0.975, 39), 0.99, 0.996, 0.999]
_ODDS = logit(LEVELS)
_TAIL_LEVELS = 4  # past the last level, a tail goes on at the slope of so many


@dataclass(frozen=True, eq=False)
class Spread:
    """The noise near the training rows, and the variance that a row adds by leaving them.

    The logarithm of the noise's deviation is a second readout of some of the network's neurons,
    plus a broken line in the prediction. The errors' quantiles, in units of that deviation, are
    broken lines in the prediction too: errors near a bound are skewed, and others may not be.
    """

    readout: RBFNetwork
    knots: np.ndarray  # (n_outputs, n_knots): the predictions at which the lines break
    heights: np.ndarray  # (n_outputs, n_knots)
    bounds: np.ndarray  # (2, n_outputs): the range that the logarithm had on held-out rows
    quantiles: np.ndarray  # (n_outputs, n_knots, len(LEVELS))
    anchors: Anchors
    overshoot_weights: np.ndarray  # for each of the neurons' numbers
    # These two are in the units of the network's outputs: logarithms, if there is a log link.
    far_variance: float  # what a row adds that is far from all training rows
    unknown_variances: np.ndarray  # (n_columns, n_outputs): what a new level or a new gap adds

    def noise(self, features: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return the deviation of the noise."""
        logs = self.readout.predict(features) + self._along(predicted, self.heights)
        return np.exp(logs.clip(*self.bounds))

    def remoteness(self, features: np.ndarray, overshoot: np.ndarray) -> np.ndarray:
        """Return a variance that is 0 among the training rows, and grows to `far_variance`."""
        beyond = np.square(self.anchors.distances(features))
        beyond += self.overshoot_weights @ np.square(overshoot)
        return (beyond / (1 + beyond / self.far_variance))[:, None]

    def ends(
        self,
        predicted: np.ndarray,
        noise: np.ndarray,
        added: np.ndarray,
        limits: np.ndarray,
        coverage: float,
    ) -> np.ndarray:
        """Return the lower and the upper ends of the intervals, given an `added` variance."""
        tail = (1 - coverage) / 2
        errors = [at_odds(self.quantiles, odds) for odds in (logit(tail), -logit(tail))]
        low, high = (predicted + noise * self._along(predicted, error) for error in errors)
        # Clipping comes first, so that an interval still widens if its prediction is past a limit.
        low, high = low.clip(*limits), high.clip(*limits)
        half = (high - low) / 2
        extra = np.sqrt(np.square(half) + ndtri(tail) ** 2 * added) - half
        return np.array([low - extra, high + extra]).clip(*limits)

    def _along(self, predicted: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """Return each output's broken line through these heights, at its predictions."""
        lines = zip(predicted.T, self.knots, heights, strict=True)
        return np.transpose([np.interp(*line) for line in lines])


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
