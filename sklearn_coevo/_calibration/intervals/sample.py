"""The held-out rows that errors are learned from, and the statistics that are taken of them."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

TINY = 1e-12  # keeps logarithms and ratios finite when a fit is exact
_STD_COVERAGE = 0.9  # the coverage at which mean +- z * std is calibrated


class Sample(NamedTuple):
    """The held-out rows, as all outputs share them."""

    activations: np.ndarray  # (n_rows, n_neurons)
    edges: list[np.ndarray]  # of each column's bins: see `bins_of`
    bins: list[np.ndarray]  # for each column, the rows' bins
    weights: np.ndarray
    split_groups: np.ndarray  # numbers shared by rows whose errors may be alike, such as a group's
    parts: np.ndarray  # numbers from 0; a row's noise is judged by a fit to the other parts


def bins_of(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return the values' bins. The last edge is infinite, so that gaps have the last bin."""
    return edges.searchsorted(values, "right")


def hats(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return the weights of linear interpolation between the knots: (n_values, n_knots)."""
    return np.transpose([np.interp(values, knots, peak) for peak in np.eye(len(knots))])


def knots_at(values: np.ndarray, levels: np.ndarray, least_step: float = 1e-9) -> np.ndarray:
    """Return quantiles of the values, moved apart so that they increase strictly."""
    return np.quantile(values, levels) + least_step * (
        np.arange(len(levels)) - len(levels) / 2 + 0.5
    )


def shares_of_values(y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct targets, and the share of the weight that repeats each."""
    values, places, counts = np.unique(y, return_inverse=True, return_counts=True)
    return values, np.bincount(places, weights) / weights.sum() * (1 - 1 / counts)


def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the rows, without the copy that `np.average` makes."""
    return weights @ values / weights.sum()


def n_effective(weights: np.ndarray) -> float:
    """Return Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights @ weights))


def design_effect(errors: np.ndarray, sample: Sample) -> float:
    """Return how many rows say as much as one independent row, given their bounded errors."""
    terms = errors * sample.weights
    by_group = np.bincount(sample.split_groups, terms)
    return max(1.0, by_group @ by_group / (terms @ terms + TINY))


class Ordered:
    """Values that are sorted once, for quantiles under several weightings."""

    def __init__(self, values: np.ndarray, design_effect: float = 1.0) -> None:
        self._order = np.argsort(values)
        self._values, self._design_effect = values[self._order], design_effect

    def quantiles(self, weights: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
        """Return those of a new value, which falls below the i-th of n with chance i / (n + 1).

        Past the values seen, the tails are those of a logistic distribution.
        """
        weights, n_rows = weights[self._order], n_effective(weights) / self._design_effect
        ranks = weights.cumsum()
        total, shrinkage = ranks[-1], n_rows / (n_rows + 1)
        ranks -= weights / 2

        def within(chances: np.ndarray | float) -> np.ndarray:
            return np.interp(total * (0.5 + (chances - 0.5) / shrinkage), ranks, self._values)

        seen = logit(0.5 + (ranks[[0, -1]] / total - 0.5) * shrinkage)
        slope, odds = np.diff(within(expit([-2, 2])))[0] / 4, logit(levels)
        return within(levels) + slope * (odds - np.clip(odds, *seen))

    def deviation(self, weights: np.ndarray) -> float:
        """Return the deviation of a normal error that has the same 90% quantile as these sizes."""
        return float(self.quantiles(weights, _STD_COVERAGE) / ndtri((1 + _STD_COVERAGE) / 2) + TINY)
