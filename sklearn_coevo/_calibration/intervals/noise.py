"""Learns the size and the shape of one output's noise from its errors on held-out rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtri

from .spread import LEVELS, at_odds

_TINY = 1e-12  # keeps logarithms and ratios finite when a fit is exact
_STD_COVERAGE = 0.9  # the coverage at which mean +- z * std is calibrated
_KNOTS = np.array([0.02, 0.15, 0.35, 0.6, 0.85, 0.98])  # quantiles of the predictions
_RIDGE = 10.0
_KNOT_GAIN = 2.0  # the line in the prediction is penalised less than a neuron
# A share of the usual error is added to each, or the logarithms of the least would decide the fit.
# That flattens them, by about the factor that is given back.
_OFFSET, _FLATTENING = 0.1, 1.1
_ROWS_PER_SHAPE = 80  # so many rows' worth of the pooled errors steady each knot's quantiles
# A target on a limit counts as so many deviations past it. An end that should lie on the limit is
# then clipped to it, and does not miss all those targets by a hair.
_PAST_A_LIMIT = 0.2
_PRIOR_ROWS = 800  # imagined rows at each level's nominal coverage, so that chance moves none
# The merged network errs less than one island does on new rows, and more than on its own. Its gain
# is about this power of the ratio between the two, unless it has learned its rows by heart.
_OWN_POWER, _LEAST_OWN_RATIO = 0.35, 0.6
# Held-out rows also chose the networks, so n of them flatter these by about this over n.
_OPTIMISM = 4.0
# From the first number of errors down to the second, the target's own deviation takes over.
_FEW_ROWS = (12, 6)


class NoiseModel(NamedTuple):
    """One output's part of `Spread`."""

    weights: np.ndarray  # of the neurons
    knots: np.ndarray
    heights: np.ndarray
    bounds: np.ndarray
    quantiles: np.ndarray


class HeldOutSample(NamedTuple):
    """The held-out rows, as all outputs share them."""

    activations: np.ndarray
    weights: np.ndarray
    split_groups: np.ndarray  # numbers shared by rows whose errors may be alike, such as a group's
    parts: np.ndarray  # a row's noise is judged by a fit to the other parts


class _Size(NamedTuple):
    """The logarithm of the noise's deviation: a level, and a centred fit about it."""

    level: float
    by_neuron: np.ndarray  # (n_neurons,)
    by_knot: np.ndarray  # (n_knots,)
    centre: float  # the mean of both terms, which the fit leaves out
    left_out: np.ndarray  # (n_rows,): each row's fit without its part


def learn_noise(
    sample: HeldOutSample,
    y: np.ndarray,
    predicted: np.ndarray,
    merged: np.ndarray,
    limits: np.ndarray,
) -> NoiseModel:
    """Learn from the islands' `predicted` values, and those of the `merged` network."""
    weights, errors = sample.weights / sample.weights.mean(), y - predicted
    knots = np.quantile(predicted, _KNOTS) + 1e-9 * np.arange(len(_KNOTS))  # strictly increasing
    hats = np.transpose([np.interp(predicted, knots, peak) for peak in np.eye(len(knots))])

    cap = _quantiles(np.abs(errors), weights, _STD_COVERAGE)  # mistyped targets set no scale
    capped = errors.clip(-cap, cap)
    design_effect = _design_effect(capped * weights, sample.split_groups)
    n_rows = _n_effective(weights) / design_effect
    offset = _OFFSET * _mean(np.abs(capped), weights) + _TINY
    logs, merged_logs = np.log(np.abs([errors, y - merged]) + offset)

    size = _learn_size(sample, hats, errors, logs, weights)
    deviations = np.exp(size.level + size.left_out)
    standard = errors / deviations + _PAST_A_LIMIT * (1.0 * (y >= limits[1]) - (y <= limits[0]))
    quantiles = _learn_shape(standard, hats, weights, design_effect)
    ends = predicted[:, None] + deviations[:, None] * (hats @ quantiles)
    quantiles = _recalibrated(quantiles, ends.clip(*limits), y, weights, n_rows)

    level = size.level + _shift_to_new_rows(merged_logs - logs, weights, n_rows)
    return _with_prior(knots, size._replace(level=level), quantiles, n_rows)


def _learn_size(
    sample: HeldOutSample,
    hats: np.ndarray,
    errors: np.ndarray,
    logs: np.ndarray,
    weights: np.ndarray,
) -> _Size:
    """Regress the errors' `logs` on the neurons and the `hats`, of shape (n_rows, n_knots)."""
    inputs = np.hstack([sample.activations, _KNOT_GAIN * hats])
    coef, left_out = _ridge_with_left_out_fits(inputs, logs, weights, sample.parts)
    by_neuron, by_knot = np.split(coef, [-hats.shape[1]])
    usual = _quantiles(np.abs(errors) / np.exp(left_out), weights, _STD_COVERAGE) + _TINY
    return _Size(
        level=np.log(usual / ndtri((1 + _STD_COVERAGE) / 2)),
        by_neuron=by_neuron,
        by_knot=_KNOT_GAIN * by_knot,
        centre=_mean(inputs, weights) @ coef,
        left_out=left_out,
    )


def _learn_shape(
    standard: np.ndarray, hats: np.ndarray, weights: np.ndarray, design_effect: float
) -> np.ndarray:
    """Return the quantiles of the standardised errors near each knot: (n_knots, len(LEVELS))."""
    pooled = _ROWS_PER_SHAPE / (_n_effective(weights) / design_effect)
    return np.array(
        [_quantiles(standard, weights * (hat + pooled), LEVELS, design_effect) for hat in hats.T]
    )


def _shift_to_new_rows(log_ratios: np.ndarray, weights: np.ndarray, n_rows: float) -> float:
    """Return the log ratio of the merged network's errors on new rows to the islands' on these.

    `log_ratios` compare the two on these rows, which the merged network has seen.
    """
    own_ratio = np.exp(_mean(log_ratios, weights)).clip(_LEAST_OWN_RATIO, 1)
    return _OWN_POWER * np.log(own_ratio) + np.log1p(_OPTIMISM / n_rows)


def _with_prior(knots: np.ndarray, size: _Size, quantiles: np.ndarray, n_rows: float) -> NoiseModel:
    """Return the model, which on very few rows nears a normal one of the target's deviation."""
    prior_weight = np.clip((_FEW_ROWS[0] - n_rows) / (_FEW_ROWS[0] - _FEW_ROWS[1]), _TINY, 1)
    bounds = size.level + np.array([size.left_out.min(), size.left_out.max()])
    return NoiseModel(
        weights=size.by_neuron,
        knots=knots,
        heights=size.level - size.centre + size.by_knot,
        bounds=np.maximum(bounds, np.log(prior_weight)),
        quantiles=prior_weight * ndtri(LEVELS) + (1 - prior_weight) * quantiles,
    )


def _recalibrated(
    quantiles: np.ndarray, ends: np.ndarray, y: np.ndarray, weights: np.ndarray, n_rows: float
) -> np.ndarray:
    """Move each pair of levels in or out until its intervals hold their nominal share.

    `ends` has each row's quantiles of the target. They miss their levels where many targets are
    equal, as zeros are: an interval holds all of these or none.
    """
    n_tails = len(LEVELS) // 2
    lows, highs = ends[:, :n_tails], ends[:, :n_tails:-1]
    is_outside = (y[:, None] < lows) | (y[:, None] > highs)
    trust = 1 / (1 + _PRIOR_ROWS / n_rows)
    nominal = LEVELS[:n_tails]
    found = trust * _mean(is_outside, weights) / 2 + (1 - trust) * nominal
    odds = logit(np.interp(nominal, np.r_[found, 0.5], np.r_[nominal, 0.5]))
    return np.transpose([at_odds(quantiles, point) for point in np.r_[odds, 0, -odds[::-1]]])


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the rows, without the copy that `np.average` makes."""
    return weights @ values / weights.sum()


def _n_effective(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / np.square(weights).sum())


def _design_effect(errors: np.ndarray, split_groups: np.ndarray) -> float:
    """Return how many rows say as much as one independent row: the design effect."""
    return max(1.0, np.square(np.bincount(split_groups, errors)).sum() / (errors @ errors + _TINY))


def _quantiles(
    values: np.ndarray, weights: np.ndarray, levels: np.ndarray | float, design_effect: float = 1.0
) -> np.ndarray:
    """Return the quantiles of a new value, which falls below the i-th of n with chance i / (n + 1).

    Past the values seen, the tails are those of a logistic distribution.
    """
    order, n_rows = np.argsort(values), _n_effective(weights) / design_effect
    values, shares = values[order], weights[order] / weights.sum()
    odds = logit(0.5 + (shares.cumsum() - shares / 2 - 0.5) * n_rows / (n_rows + 1))
    wanted = logit(levels)
    slope = np.diff(np.interp([-2, 2], odds, values))[0] / 4
    return np.interp(wanted, odds, values) + slope * (wanted - np.clip(wanted, odds[0], odds[-1]))


def _ridge_with_left_out_fits(
    inputs: np.ndarray, target: np.ndarray, weights: np.ndarray, parts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return ridge weights and each row's centred fit without its part, shrunk to what holds up."""
    target = target - _mean(target, weights)
    centre, roots = _mean(inputs, weights), np.sqrt(weights, dtype=np.float64)
    members = [np.flatnonzero(parts == part) for part in np.unique(parts)]
    blocks = [inputs[rows] - centre for rows in members]

    # The normal equations are a sum over the parts, so leaving one out is a subtraction.
    grams, crosses = [], []
    for rows, block in zip(members, blocks, strict=True):
        scaled = block * roots[rows, None]
        grams.append(scaled.T @ scaled)
        crosses.append(scaled.T @ (target[rows] * roots[rows]))
    gram, cross = sum(grams) + _RIDGE * np.eye(len(centre)), sum(crosses)
    coef, left_out = np.linalg.solve(gram, cross), np.empty_like(target)
    for rows, block, own_gram, own_cross in zip(members, blocks, grams, crosses, strict=True):
        left_out[rows] = block @ np.linalg.solve(gram - own_gram, cross - own_cross)

    trust = weights @ (left_out * target) / (weights @ np.square(left_out) + _TINY)
    factor = _FLATTENING * np.clip(trust, 0, 1)
    return factor * coef, factor * left_out
