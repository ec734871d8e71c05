"""The distribution of a regressor's error, in the units in which training sees the target."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..._rbf.network import RBFNetwork
from .drift import Drift
from .noise import Noise
from .remoteness import Anchors
from .shape import Shape


@dataclass(frozen=True, eq=False)
class Errors:
    """The errors of rows within the data. Arrays of rows have the shape (n_rows, n_outputs)."""

    readout: RBFNetwork  # some of the model's neurons, which give one term of each output's noise
    noises: list[Noise]
    shapes: list[Shape]

    def noise(self, block: np.ndarray, features: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return the size of the noise, for rows that were read."""
        outputs = zip(self.noises, predicted.T, self.readout.predict(features).T, strict=True)
        return np.transpose([one.size(own, by_neurons, block) for one, own, by_neurons in outputs])

    def deviations(self, predicted: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return the errors' deviations."""
        outputs = zip(self.shapes, predicted.T, noise.T, strict=True)
        return np.transpose([shape.deviation(own, size) for shape, own, size in outputs])

    def ends(self, predicted: np.ndarray, noise: np.ndarray, tail: float) -> np.ndarray:
        """Return the lower and the upper ends that each leave the share `tail` outside."""
        outputs = zip(self.shapes, predicted.T, noise.T, strict=True)
        return np.stack([shape.ends(own, size, tail) for shape, own, size in outputs], axis=-1)


@dataclass(frozen=True, eq=False)
class Spread:
    """The errors within the data, and the variance that a row adds by leaving it."""

    errors: Errors
    drift: Drift
    anchors: Anchors
    overshoot_weights: np.ndarray  # for each of the neurons' numbers
    # These two are in the units of the network's outputs: logarithms, if there is a log link.
    far_variance: float  # what a row adds that is far from all training rows
    unknown_variances: np.ndarray  # (n_columns, n_outputs): what a new level or a new gap adds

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
        # Clipping comes first, so that an interval still widens if its prediction is past a limit.
        low, high = self.errors.ends(predicted, noise, tail).clip(*limits)
        half = (high - low) / 2
        extra = np.sqrt(np.square(half) + ndtri(tail) ** 2 * added) - half
        return np.array([low - extra, high + extra]).clip(*limits)
