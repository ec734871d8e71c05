"""Lets the outputs of a regressor share their neurons, each counting by its signal over its noise.

With equal weights, the noisiest output would set the penalties and choose the networks for all.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._rbf.rows import Rows
from .losses import Loss, Noise, SeparableLoss

_LEAST_NOISE = 1e-6  # keeps the weight of an exact output finite
# An output in which nothing was found yet may have a signal: this share of the best output's.
_LEAST_EXPLAINED = 0.04


class OutputNoise(NamedTuple):
    """What a network leaves of each output. The arrays have the shape (n_outputs, 1)."""

    dispersion: np.ndarray  # the loss over this is about a log likelihood
    mean_hessian: np.ndarray  # the loss's mean second derivative
    explained: np.ndarray  # the share of the constant's loss that the network removes

    @classmethod
    def measure(cls, loss: SeparableLoss, outputs: np.ndarray, rows: Rows) -> OutputNoise:
        """Measure it from the outputs for some rows, of shape (n_outputs, n_rows)."""
        targets, weights = rows.coded_targets(), rows.weights[rows.index]

        def mean(values: np.ndarray) -> np.ndarray:
            return np.average(values, axis=1, weights=weights, keepdims=True).astype(np.float32)

        errors = mean(loss.by_output(outputs, targets)) + _LEAST_NOISE
        constant_errors = mean(loss.by_output(loss.constant(rows)[:, None], targets))
        mean_hessian = mean(loss.hessian(outputs, targets, errors))
        # The deviance of a rare count is small, and only Pearson's statistic shows its noise.
        pearson = mean(np.square(loss.gradient(outputs, targets, errors))) / mean_hessian
        explained = 1 - errors / (constant_errors + _LEAST_NOISE)
        # A constant output has nothing to learn, and must not pass for the cleanest.
        dispersion = np.where(constant_errors > _LEAST_NOISE, np.maximum(errors, pearson), 1)
        return cls(dispersion, mean_hessian, explained)

    def or_noisier(self, other: OutputNoise) -> OutputNoise:
        """Return for each output the measurement that found more noise."""
        return OutputNoise(*np.where(self.dispersion > other.dispersion, self, other))


@dataclass(frozen=True, eq=False)
class Weighted(Loss):
    """A weighted mean of one loss over the outputs. The arrays have the shape (n_outputs, 1).

    Networks give each output times its scale, at which all have the same curvature. Least squares,
    credit and breeding then weigh the outputs rightly without knowing of it.
    """

    inner: SeparableLoss
    weights: np.ndarray
    scales: np.ndarray
    noise_ratios: np.ndarray  # each output's own noise, over the mean of this loss
    explained: np.ndarray

    @classmethod
    def by_noise(cls, loss: SeparableLoss, noise: OutputNoise) -> Weighted:
        """Weigh each output by its signal over its noise. The greatest weight and scale are 1."""
        explained = noise.explained.clip(_LEAST_EXPLAINED * max(noise.explained.max(), 0.1))
        weights = explained / noise.dispersion
        weights /= weights.max()
        scales = np.sqrt(weights * noise.mean_hessian)
        noise_ratios = noise.dispersion / np.mean(weights * noise.dispersion)
        return cls(loss, weights, scales / scales.max(), noise_ratios, explained)

    @property
    def is_quadratic(self) -> bool:
        return self.inner.is_quadratic

    @property
    def is_quantile(self) -> bool:
        return self.inner.is_quantile

    def unweighted(self) -> tuple[Loss, np.ndarray | float]:
        return self.inner, self.scales[:, 0].astype(np.float64)

    def ridge_factors(self) -> np.ndarray | None:
        # An output's noise over its signal, both as networks give them
        return (self.noise_ratios * self.weights / (np.square(self.scales) * self.explained))[:, 0]

    def sharpened(self) -> Weighted:
        return replace(self, inner=self.inner.sharpened())

    def exact_outputs(self, targets: np.ndarray) -> np.ndarray:
        return targets * self.scales

    def loss(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (self.weights * self.inner.by_output(outputs / self.scales, targets)).mean(axis=-2)

    def gradient(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        found = self.inner.gradient(outputs / self.scales, targets, noise * self.noise_ratios)
        return found * (self.weights / self.scales)

    def hessian(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        found = self.inner.hessian(outputs / self.scales, targets, noise * self.noise_ratios)
        return found * (self.weights / np.square(self.scales))

    def constant(self, rows: Rows) -> np.ndarray:
        return self.inner.constant(rows) * self.scales[:, 0]
