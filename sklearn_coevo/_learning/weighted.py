"""Lets the outputs of a regressor share their neurons, each counting by the inverse of its noise.

With equal weights, the noisiest output would set the penalties and choose the networks for all.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._rbf.rows import Rows
from .losses import Loss, Noise, SeparableLoss

_LEAST_NOISE = 1e-6  # keeps the weight of an exact output finite
_LEAST_EXPLAINED = 0.05  # an output in which nothing was found yet may still have a signal


class OutputNoise(NamedTuple):
    """What a network leaves of each output. The arrays have the shape (n_outputs, 1)."""

    dispersion: np.ndarray  # the loss over this is about a log likelihood
    curvature: np.ndarray  # the loss's mean second derivative
    explained: np.ndarray  # the share of the constant's loss that the network removes

    @classmethod
    def measure(cls, loss: SeparableLoss, outputs: np.ndarray, rows: Rows) -> "OutputNoise":
        """Measure it from the outputs for some rows, of shape (n_outputs, n_rows)."""
        targets, weights = rows.coded_targets(), rows.weights[rows.index]

        def mean(values: np.ndarray) -> np.ndarray:
            return np.average(values, axis=1, weights=weights, keepdims=True).astype(np.float32)

        errors = mean(loss.by_output(outputs, targets)) + _LEAST_NOISE
        constant_errors = mean(loss.by_output(loss.constant(rows)[:, None], targets))
        curvature = mean(loss.curvatures(outputs, targets, errors))
        # The deviance of a rare count is small, and only Pearson's statistic shows its noise.
        pearson = mean(np.square(loss.slopes(outputs, targets, errors))) / curvature
        explained = 1 - errors / (constant_errors + _LEAST_NOISE)
        return cls(np.maximum(errors, pearson), curvature, explained.clip(_LEAST_EXPLAINED))

    def or_noisier(self, other: "OutputNoise") -> "OutputNoise":
        """Return for each output the measurement that found more noise."""
        return OutputNoise(*np.where(self.dispersion > other.dispersion, self, other))


@dataclass(frozen=True, eq=False)
class Weighted(Loss):
    """A weighted mean of one loss over the outputs. The arrays have the shape (n_outputs, 1).

    Networks give each output times its scale, at which all are equally noisy. Least squares,
    credit and breeding then weigh the outputs rightly without knowing of it.
    """

    loss: SeparableLoss
    weights: np.ndarray
    scales: np.ndarray
    explained: np.ndarray

    @classmethod
    def by_noise(cls, loss: SeparableLoss, noise: OutputNoise) -> "Weighted":
        """Return the loss in which the cleanest output has a weight and a scale of 1."""
        weights, scales = 1 / noise.dispersion, np.sqrt(noise.curvature / noise.dispersion)
        return cls(loss, weights / weights.max(), scales / scales.max(), noise.explained)

    @property
    def is_quadratic(self) -> bool:
        return self.loss.is_quadratic

    def unweighted(self) -> tuple[Loss, np.ndarray | float]:
        return self.loss, self.scales[:, 0].astype(np.float64)

    def ridge_factors(self) -> np.ndarray | None:
        # The inverse variance of each output's signal, as networks give it
        return 1 / (np.square(self.scales) * self.explained)[:, 0]

    def sharpened(self) -> "Weighted":
        return replace(self, loss=self.loss.sharpened())

    def exact_outputs(self, targets: np.ndarray) -> np.ndarray:
        return targets * self.scales

    def values(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (self.weights * self.loss.by_output(outputs / self.scales, targets)).mean(axis=-2)

    def slopes(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        found = self.loss.slopes(outputs / self.scales, targets, noise / self.weights)
        return found * (self.weights / self.scales)

    def curvatures(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        found = self.loss.curvatures(outputs / self.scales, targets, noise / self.weights)
        return found * (self.weights / np.square(self.scales))

    def constant(self, rows: Rows) -> np.ndarray:
        return self.loss.constant(rows) * self.scales[:, 0]
