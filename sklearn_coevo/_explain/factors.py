"""Neurons taken apart by the user's columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from .._rbf.network import RBFNetwork


def sum_by_column(values: np.ndarray, source: np.ndarray, n_columns: int) -> np.ndarray:
    """Add up the features on the first axis, whose columns `source` gives."""
    count = len(source)
    indicators = sparse.csc_array(
        (np.ones(count), source, np.arange(count + 1)), (n_columns, count)
    )
    flat = values.reshape(count, int(np.prod(values.shape[1:])))
    return (indicators @ flat).reshape(n_columns, *values.shape[1:])


@dataclass(frozen=True, eq=False)
class Factors:
    """Some neurons. An activation is ``exp(exponents.sum(0) - projections.sum(0)**2)``."""

    # Each of shape (n_features, 1, n_neurons):
    centers: np.ndarray
    precisions: np.ndarray
    tilts: np.ndarray
    source: np.ndarray  # each feature's column
    n_columns: int

    @classmethod
    def of(cls, network: RBFNetwork, source: np.ndarray, n_columns: int) -> Self:
        """Return all the neurons of a network."""
        parts = (network.centers, network.widths**-2.0, network.tilts)
        centers, precisions, tilts = (part.T[:, None] for part in parts)
        return cls(centers, precisions, tilts, source[: len(centers)], n_columns)

    def pick(self, neurons: np.ndarray) -> Self:
        """Return some of the neurons."""
        names = ("centers", "precisions", "tilts")
        return replace(self, **{name: getattr(self, name).take(neurons, 2) for name in names})

    def uses(self) -> np.ndarray:
        """Mark the columns that each neuron depends on, in the shape (n_columns, n_neurons)."""
        return self._by_column(self.precisions + np.abs(self.tilts))[:, 0] > 0

    def exponents(self, features: np.ndarray) -> np.ndarray:
        """Return the columns' parts of the upright exponents: (n_columns, n_rows, n_neurons)."""
        return -0.5 * self._by_column(np.square(self._offsets(features)) * self.precisions)

    def projections(self, features: np.ndarray) -> np.ndarray:
        """Return the columns' parts of the projections on the tilts, in the same shape."""
        return self._by_column(self._offsets(features) * self.tilts)

    def _offsets(self, features: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(features.T[: len(self.source), :, None]) - self.centers

    def _by_column(self, values: np.ndarray) -> np.ndarray:
        return sum_by_column(values, self.source, self.n_columns)
