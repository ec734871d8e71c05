"""The held-out rows that errors are learned from, and the statistics that are taken of them."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from .bins import Bins

TINY = 1e-12  # keeps logarithms and ratios finite when a fit is exact
_STD_COVERAGE = 0.9  # the coverage at which mean +- z * std is calibrated
_SCALE_LOG_ODDS = 2  # the quantiles at +- this, 12% and 88%, set the scale of unseen tails


class Sample(NamedTuple):
    """The held-out rows, as all outputs share them."""

    activations: np.ndarray  # (n_rows, n_neurons)
    binned: dict[Bins, np.ndarray]  # each row's bin
    weights: np.ndarray
    split_groups: np.ndarray  # numbers shared by rows whose errors may be alike, such as a group's
    parts: np.ndarray  # each row's fold in the noise's cross-validation, numbered from 0


def hat_basis(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return the weights of linear interpolation between the knots: (n_values, n_knots)."""
    return np.transpose([np.interp(values, knots, peak) for peak in np.eye(len(knots))])


def knots_at(values: np.ndarray, levels: np.ndarray, least_step: float = 1e-9) -> np.ndarray:
    """Return quantiles of the values, moved apart so that they increase strictly."""
    from_middle = np.arange(len(levels)) - (len(levels) - 1) / 2
    return np.quantile(values, levels) + least_step * from_middle


def tie_shares(y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct targets, and each one's share of the weight, less one row's.

    So a value that occurs once has the share 0.
    """
    values, places, counts = np.unique(y, return_inverse=True, return_counts=True)
    return values, np.bincount(places, weights) / weights.sum() * (1 - 1 / counts)


def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the rows, without the copy that `np.average` makes."""
    return weights @ values / weights.sum()


def n_effective(weights: np.ndarray) -> float:
    """Return Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights @ weights))


def design_effect(errors: np.ndarray, sample: Sample) -> float:
    """Return how many rows say as much as one independent row.

    It is the cluster-robust variance of the errors' mean, over that of independent rows. Clip the
    errors first, or an outlier decides.
    """
    terms = errors * sample.weights
    by_group = np.bincount(sample.split_groups, terms)
    return max(1.0, by_group @ by_group / (terms @ terms + TINY))


class SortedValues:
    """Values that are sorted once, for quantiles under several weightings."""

    def __init__(self, values: np.ndarray, design_effect: float = 1.0) -> None:
        self._order = np.argsort(values)
        self._values, self._design_effect = values[self._order], design_effect

    def quantiles(self, weights: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
        """Return weighted quantiles for a new value, at Weibull's plotting positions.

        A new value falls below the i-th of n with chance i / (n + 1), where n is the effective
        sample size. Past the values seen, the tails are those of a logistic distribution.
        """
        weights, n_rows = weights[self._order], n_effective(weights) / self._design_effect
        midpoints = (weights.cumsum() - weights / 2) / weights.sum()  # (i - 1/2) / n
        positions = 0.5 + (midpoints - 0.5) * n_rows / (n_rows + 1)  # i / (n + 1)
        low, high = np.interp(expit([-_SCALE_LOG_ODDS, _SCALE_LOG_ODDS]), positions, self._values)
        tail_scale, log_odds = (high - low) / (2 * _SCALE_LOG_ODDS), logit(levels)
        unseen = log_odds - np.clip(log_odds, *logit(positions[[0, -1]]))
        return np.interp(levels, positions, self._values) + tail_scale * unseen

    def deviation(self, weights: np.ndarray) -> float:
        """Return the deviation of a normal error with the 90% quantile of these absolute errors."""
        return float(self.quantiles(weights, _STD_COVERAGE) / ndtri((1 + _STD_COVERAGE) / 2) + TINY)
