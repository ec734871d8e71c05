"""The distribution of a regressor's error, in the units in which training sees the target."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from .drift import Drift
from .errors import Errors
from .remoteness import Anchors


@dataclass(frozen=True, eq=False)
class Spread:
    """The errors within the data, and the variance that a row adds by leaving it."""

    errors: Errors
    drift: Drift
    anchors: Anchors
    overshoot_weights: np.ndarray  # for each of `preprocessor.numbers`; unequal in older files
    # These two are in the units of the network's outputs: logarithms, if there is a log link.
    far_variance: float  # what a row adds that is far from all training rows
    unknown_variances: np.ndarray  # (n_columns, n_outputs): what a new level or a new gap adds

    def remoteness(self, features: np.ndarray, overshoot: np.ndarray) -> np.ndarray:
        """Return a variance (n_rows, 1) that is 0 among the training rows.

        It grows with the squared distance from them, and levels off at `far_variance`. `overshoot`
        (n_numbers, n_rows) is how far each value lies past its range, in widths of that range.
        """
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
        """Return the lower and the upper ends, (2, n_rows, n_outputs), within the `limits`.

        The `added` variance is that of an independent normal error, so half-widths add as squares.
        """
        tail = (1 - coverage) / 2
        # Clipping comes first, so that an interval still widens if its prediction is past a limit.
        low, high = self.errors.ends(predicted, noise, tail).clip(*limits)
        half = (high - low) / 2
        extra = np.sqrt(np.square(half) + ndtri(tail) ** 2 * added) - half
        return np.array([low - extra, high + extra]).clip(*limits)
