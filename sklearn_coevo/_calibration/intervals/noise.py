"""The size of one output's noise: its logarithm is a sum of terms, fitted one after another."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .bins import Bins
from .sample import TINY, Sample, SortedValues, hat_basis, knots_at, mean, tie_shares
from .smoothers import BinMeans, CrossFit, PartRidge

_KNOT_LEVELS = np.array([0.02, 0.15, 0.35, 0.6, 0.85, 0.98])  # quantiles of the predictions
_RIDGE_PENALTY = 35.0
# This share of the noise is added to each error, or the logarithms of the least would decide.
OFFSET = 0.1
_LEAST_SLOPE = 0.2  # errors that are mostly 0 hardly move their offset logarithms
_MOST_COLUMNS = 7
# The neurons and the prediction can imitate a small segment, but only roughly. So the column
# that marks the segment is fitted first, unless their gain times this is greater.
_HANDICAP = 0.45
# A target that this share of the rows has, such as 0, counts half. Its error is only the distance
# to the prediction, and says little about how far the other targets lie.
_COMMON_SHARE = 0.2

_Term = PartRidge | BinMeans


@dataclass(frozen=True, eq=False)
class Noise:
    """The noise's logarithm: piecewise linear in the prediction, with steps in some columns."""

    knots: np.ndarray  # predictions
    heights: np.ndarray  # at the knots
    bins: list[Bins]
    steps: list[np.ndarray]  # for each of those, a height in each bin
    bounds: np.ndarray  # the range that the logarithm had on held-out rows

    def size(self, predicted: np.ndarray, by_neurons: np.ndarray, block: np.ndarray) -> np.ndarray:
        """Return the noise (n_rows,), given the neurons' term and a `block` of rows as read."""
        logs = by_neurons + np.interp(predicted, self.knots, self.heights)
        for bins, steps in zip(self.bins, self.steps, strict=True):
            logs += steps[bins.of(block)]
        return np.exp(logs.clip(*self.bounds))


class NoiseFit(NamedTuple):
    """What `learn_noise` finds."""

    noise: Noise
    neuron_weights: np.ndarray  # (n_neurons,): the activations times these give `by_neurons`
    left_out: np.ndarray  # (n_rows,): each row's noise, from a fit without its part


def learn_noise(sample: Sample, y: np.ndarray, predicted: np.ndarray) -> NoiseFit:
    """Regress the log absolute errors on the neurons, the prediction and the binned columns."""
    weights, sizes = _discount_common_targets(y, sample.weights), np.abs(y - predicted)
    knots = knots_at(predicted, _KNOT_LEVELS)
    inputs = np.hstack([sample.activations, hat_basis(predicted, knots)])
    smooth = PartRidge(inputs, _RIDGE_PENALTY, weights, sample.parts)
    columns = {
        bins: BinMeans(places, len(bins), weights, sample.parts)
        for bins, places in sample.binned.items()
    }
    fits = _fit_in_turn(smooth, list(columns.values()), sizes, weights)

    logs = sum(fit.left_out for fit in fits.values())
    # The terms give only the relative noise. The intercept makes it a standard deviation.
    intercept = np.log(SortedValues(sizes / np.exp(logs)).deviation(weights))
    by_neuron, by_knot = np.split(fits[smooth].coef, [-len(knots)])
    steps = {
        bins: _with_unseen_bins(fits[one].coef, sample.binned[bins], weights)
        for bins, one in columns.items()
        if one in fits and fits[one].coef.any()
    }
    noise = Noise(
        knots=knots,
        heights=intercept + fits[smooth].intercept + by_knot,
        bins=list(steps),
        steps=list(steps.values()),
        bounds=intercept + np.array([np.min(logs), np.max(logs)]),
    )
    return NoiseFit(noise, by_neuron, np.exp(intercept + logs))


def _discount_common_targets(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return weights in which common targets count less. They add up to their effective size."""
    values, shares = tie_shares(y, weights)
    # Roots keep a few heavy rows from hiding a noisy segment. The quantiles use the full weights.
    lowered = np.sqrt(weights) / (1 + shares[values.searchsorted(y)] / _COMMON_SHARE)
    return lowered * lowered.sum() / (lowered @ lowered)


def _fit_in_turn(
    smooth: PartRidge, columns: list[BinMeans], sizes: np.ndarray, weights: np.ndarray
) -> dict[_Term, CrossFit]:
    """Fit stagewise: the terms that explain most come first, and each fits what is left."""
    ratios = sizes / SortedValues(sizes).deviation(weights)
    signal, _ = _signal(ratios, weights)

    def gain(term: _Term) -> float:
        fit = _calibrated(term.fit(signal), signal, weights)
        return float(mean(np.square(fit.left_out), weights))

    gains: dict[_Term, float] = {column: gain(column) for column in columns}
    chosen = sorted(gains, key=gains.__getitem__, reverse=True)[:_MOST_COLUMNS]
    gains[smooth] = _HANDICAP * gain(smooth)
    fits = {}
    for term in sorted([*chosen, smooth], key=gains.__getitem__, reverse=True):
        residuals, slope = _signal(ratios, weights)
        fits[term] = _calibrated(term.fit(residuals), residuals, weights).scaled(1 / slope)
        ratios = ratios / np.exp(fits[term].left_out)
    return fits


def _signal(ratios: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the centred `log(OFFSET + ratios)`, and its mean derivative in `log(ratios)`.

    The ratios are absolute errors over their noise so far. The offset flattens their logarithms,
    so a fit to these must be divided by that slope.
    """
    logs = np.log(OFFSET + ratios)
    slope = float(mean(ratios / (OFFSET + ratios), weights))
    return logs - mean(logs, weights), max(slope, _LEAST_SLOPE)


def _calibrated(fit: CrossFit, signal: np.ndarray, weights: np.ndarray) -> CrossFit:
    """Shrink a fit by its calibration slope: that of the signal on its out-of-fold predictions."""
    weighted = weights * fit.left_out
    return fit.scaled(np.clip(weighted @ signal / (weighted @ fit.left_out + TINY), 0, 1))


def _with_unseen_bins(steps: np.ndarray, bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give a bin without rows, such as that of a new level, the mean variance of the others."""
    is_seen = np.bincount(bins, minlength=len(steps)) > 0
    return np.where(is_seen, steps, np.log(mean(np.exp(2 * steps[bins]), weights)) / 2)
