"""The distribution of a regressor's error, in the units in which training sees the target."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit, ndtri

from .._rbf.network import RBFNetwork
from .remoteness import Anchors

LEVELS = np.r_[0.001, 0.004, 0.01, np.linspace(0.025, 0.975, 39), 0.99, 0.996, 0.999]
_STD_COVERAGE = 0.9  # the coverage at which mean +- z * std is calibrated
_NEURONS = 128  # that the noise's readout may use
_RIDGE = 10.0
_KNOTS = np.array([0.02, 0.15, 0.35, 0.6, 0.85, 0.98])  # quantiles of the predictions
_ROWS_PER_SHAPE = 500  # so many rows' worth of the pooled errors steady each knot's quantiles
# The merged network errs less than one island does on new rows, and more than on its own.
_OWN_SHARE, _LEAST_OWN_RATIO = 0.2, 0.6


@dataclass(frozen=True, eq=False)
class Spread:
    """The noise near the training rows, and the variance that a row adds by leaving them.

    The logarithm of the noise's deviation is a second readout of the network's neurons, plus a
    broken line in the prediction. The errors' quantiles, in that unit, follow the prediction too.
    """

    weights: np.ndarray  # (n_neurons, n_outputs)
    knots: np.ndarray  # (n_outputs, n_knots): predictions
    heights: np.ndarray  # (n_outputs, n_knots)
    bounds: np.ndarray  # (2, n_outputs): the range that the logarithm had on training rows
    quantiles: np.ndarray  # (n_outputs, n_knots, len(LEVELS))
    anchors: Anchors
    overshoot_weights: np.ndarray  # for each of the neurons' numbers
    unknown_variances: np.ndarray  # (n_columns, n_outputs), in the outputs' units

    def noise(self, network: RBFNetwork, features: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return the deviation of the noise."""
        logs = replace(
            network, weights=self.weights, bias=0 * network.bias, slopes=0 * network.slopes
        ).predict(features)
        return np.exp((logs + self._along(predicted, self.heights)).clip(*self.bounds))

    def remoteness(self, features: np.ndarray, overshoot: np.ndarray) -> np.ndarray:
        """Return a variance that grows from 0 among the training rows to 1 far from them."""
        beyond = np.square(np.maximum(self.anchors.distances(features) - 1, 0))
        beyond += self.overshoot_weights @ np.square(overshoot)
        return (beyond / (1 + beyond))[:, None]

    def offsets(
        self, predicted: np.ndarray, noise: np.ndarray, added: np.ndarray, coverage: float
    ) -> np.ndarray:
        """Return how far an interval's two ends lie above the predictions."""
        tails = [(1 - coverage) / 2, (1 + coverage) / 2]
        low, high = (noise * self._along(predicted, self._at_level(level)) for level in tails)
        half = np.sqrt(np.square((high - low) / 2) + ndtri(tails[1]) ** 2 * added)
        return np.array([(low + high) / 2 - half, (low + high) / 2 + half])

    def _at_level(self, level: float) -> np.ndarray:
        # Past the last level the tails go on at the slope of the outer ones, in log odds.
        odds, point = logit(LEVELS), logit(level)
        first = np.clip(odds.searchsorted(point) - 1, 0, len(odds) - 2)
        pair = [3, 0] if point < odds[0] else [-4, -1] if point > odds[-1] else [first, first + 1]
        start, end = np.moveaxis(self.quantiles[..., pair], -1, 0)
        return start + (end - start) * (point - odds[pair[0]]) / np.diff(odds[pair])

    def _along(self, predicted: np.ndarray, heights: np.ndarray) -> np.ndarray:
        return np.transpose(
            [np.interp(*line) for line in zip(predicted.T, self.knots, heights, strict=True)]
        )


def learn_spread(
    activations: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    held_out_predictions: np.ndarray,
    own_predictions: np.ndarray,
    neurons: np.ndarray,
    n_neurons: int,
) -> dict[str, np.ndarray]:
    """Return the fields of `Spread` on the noise, given the activations of some neurons."""
    columns = zip(targets.T, held_out_predictions.T, own_predictions.T, strict=True)
    found = [_learn_output(activations, weights / weights.mean(), *column) for column in columns]
    slopes, knots, heights, bounds, quantiles = map(np.array, zip(*found, strict=True))
    readout = np.zeros((n_neurons, len(found)))
    readout[neurons] = slopes.T
    return {
        "weights": readout,
        "knots": knots,
        "heights": heights,
        "bounds": bounds.T,
        "quantiles": quantiles,
    }


def telling_neurons(network: RBFNetwork, rng: np.random.Generator) -> np.ndarray:
    """Return the neurons from which the noise is read."""
    return np.sort(rng.permutation(len(network.centers))[:_NEURONS])


def _learn_output(
    activations: np.ndarray,
    weights: np.ndarray,
    y: np.ndarray,
    predicted: np.ndarray,
    own: np.ndarray,
) -> tuple[np.ndarray, ...]:
    errors = y - predicted
    knots = np.quantile(predicted, _KNOTS) + 1e-9 * np.arange(len(_KNOTS))
    hats = np.transpose([np.interp(predicted, knots, peak) for peak in np.eye(len(knots))])
    sizes = np.abs(errors) + 1e-12
    logs = np.log(sizes + 0.1 * np.average(sizes, weights=weights))
    inputs = np.hstack([activations, 2 * hats])
    slopes, left_out = _ridge_with_left_out_fits(inputs, logs, weights)

    # With few rows, the wider quantile of a conformal interval keeps the coverage.
    n_rows = weights.sum() ** 2 / np.square(weights).sum()
    stretch = 1 + 1 / n_rows
    wide, narrow = (
        _quantiles(np.abs(e) / np.exp(left_out), weights, min(_STD_COVERAGE * stretch, 1)) + 1e-12
        for e in (errors, y - own)
    )
    merging = np.clip(narrow / wide, _LEAST_OWN_RATIO, 1) ** _OWN_SHARE
    level = np.log(merging * wide / ndtri(0.5 + _STD_COVERAGE / 2))
    standard, levels = (
        merging * errors / np.exp(level + left_out),
        (0.5 + (LEVELS - 0.5) * stretch).clip(0, 1),
    )
    quantiles = [
        _quantiles(standard, weights * (hat + _ROWS_PER_SHAPE / n_rows / len(knots)), levels)
        for hat in hats.T
    ]
    heights = (
        level - np.average(inputs, axis=0, weights=weights) @ slopes + 2 * slopes[-len(knots) :]
    )
    # A handful of errors says little: the target's own deviation is then the least that is claimed.
    doubt = np.clip((12 - n_rows) / 6, 1e-12, 1)
    bounds = np.maximum(level + np.array([left_out.min(), left_out.max()]), np.log(doubt))
    return (
        slopes[: -len(knots)],
        knots,
        heights,
        bounds,
        doubt * ndtri(LEVELS) + (1 - doubt) * np.array(quantiles),
    )


def _quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
    order = np.argsort(values)
    middles = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    return np.interp(levels, middles, values[order])


def _ridge_with_left_out_fits(
    inputs: np.ndarray, target: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return ridge weights and each row's centred leave-one-out fit, shrunk to what holds up."""
    inputs = inputs - np.average(inputs, axis=0, weights=weights)
    target = target - np.average(target, weights=weights)
    weighted = inputs * np.sqrt(weights)[:, None]
    inverse = np.linalg.inv(weighted.T @ weighted + _RIDGE * np.eye(inputs.shape[1]))
    slopes = inverse @ (inputs.T @ (target * weights))
    leverage = np.einsum("ij,ij->i", weighted @ inverse, weighted)
    left_out = (inputs @ slopes - leverage * target) / (1 - leverage)
    trust = np.clip(weights @ (left_out * target) / (weights @ np.square(left_out) + 1e-12), 0, 1)
    # The offset inside the target's logarithm flattened it.
    trust *= 1.1
    return slopes * trust, left_out * trust
