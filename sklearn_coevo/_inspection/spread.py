"""The standard deviation of a regressor's error, in units of the target's own."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import norm

from .._rbf.network import RBFNetwork

_COVERAGE = 0.9
_N_ANCHORS = 32
_RIDGE = 10.0
_FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Spread:
    """The noise near the training rows, plus the target's whole variance far from them.

    The noise's logarithm is a second readout of the network's own neurons.
    """

    weights: np.ndarray  # (n_neurons, n_outputs)
    bias: np.ndarray
    bounds: np.ndarray  # (2, n_outputs): the range that the logarithm had on training rows
    anchors: np.ndarray  # (n_anchors, n_features): centres of clusters of training rows
    reach: float  # nearly every training row is this close to an anchor

    def predict(
        self, network: RBFNetwork, features: np.ndarray, overshoot: np.ndarray
    ) -> np.ndarray:
        """Return the deviations. `overshoot` tells how far preprocessing moved each feature."""
        logs = replace(network, weights=self.weights, bias=self.bias).predict(features)
        distance = cdist(features, self.anchors).min(axis=1) / self.reach
        remoteness = np.square(np.maximum(distance - 1, 0)) + np.square(overshoot).sum(axis=1)
        unknown = remoteness / (1 + remoteness)
        return np.sqrt(np.exp(2 * logs.clip(*self.bounds)) + unknown[:, None])


def learn_spread(
    network: RBFNetwork,
    features: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    held_out_predictions: np.ndarray,
    training_features: np.ndarray,
    rng: np.random.Generator,
) -> Spread:
    """Learn the noise from the rows that islands validated on, and the reach from training rows."""
    anchors = _anchors(training_features, rng)
    if len(training_features) < _FEWEST_ROWS:
        # Any network fits so few rows, so its errors say nothing: give the target's own deviation.
        zeros = np.zeros_like(network.bias)
        return Spread(np.zeros_like(network.weights), zeros, np.array([zeros, zeros]), *anchors)
    weights = weights / weights.mean()
    activations = network.activations(features)
    errors = np.abs(targets - held_out_predictions) + 1e-12
    logs = np.log(errors + 0.2 * np.average(errors, axis=0, weights=weights))
    slopes, left_out = _ridge_with_left_out_fits(activations, logs, weights)

    # The merged network errs less than one island does on new rows, and more than on its own.
    own_errors = np.abs(targets - activations @ network.weights - network.bias) + 1e-12
    high, low = (
        np.quantile(e / np.exp(left_out), _COVERAGE, axis=0, weights=weights, method="inverted_cdf")
        for e in (errors, own_errors)
    )
    level = 0.8 * np.log(high) + 0.2 * np.log(low) - np.log(norm.ppf(0.5 + _COVERAGE / 2))
    bias = level - np.average(activations, axis=0, weights=weights) @ slopes
    bounds = level + np.array([left_out.min(axis=0), left_out.max(axis=0)])
    return Spread(slopes, bias, bounds, *anchors)


def _ridge_with_left_out_fits(
    inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return ridge weights and each row's centred leave-one-out fit, shrunk to what holds up."""
    inputs = inputs - np.average(inputs, axis=0, weights=weights)
    targets = targets - np.average(targets, axis=0, weights=weights)
    weighted = inputs * np.sqrt(weights)[:, None]
    inverse = np.linalg.inv(weighted.T @ weighted + _RIDGE * np.eye(inputs.shape[1]))
    slopes = inverse @ (inputs.T @ (targets * weights[:, None]))
    leverage = np.einsum("ij,ij->i", weighted @ inverse, weighted)[:, None]
    left_out = (inputs @ slopes - leverage * targets) / (1 - leverage)
    trust = (weights @ (left_out * targets) / (weights @ np.square(left_out) + 1e-12)).clip(0, 1)
    # The offset inside the targets' logarithm flattened them.
    trust *= 1.2
    return slopes * trust, left_out * trust


def _anchors(features: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Return cluster centres, from one step of k-means, and the rows' distance from them."""
    count = max(1, min(_N_ANCHORS, len(features) // 8))
    seeds = features[rng.choice(len(features), count, replace=False)]
    members = cdist(seeds, features).argmin(axis=0) == np.arange(count)[:, None]
    # The extra 0.1 draws each centre towards the origin, so that none is a training row.
    anchors = members @ features / (members.sum(axis=1, keepdims=True) + 0.1)
    return anchors, float(np.quantile(cdist(features, anchors).min(axis=1), 0.99)) + 0.1
