"""The fitted predictor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .genes import Networks
from .kernels import Kernel, activate
from .rows import block_rows, lift


@dataclass(frozen=True, eq=False)
class RBFNetwork:
    """A radial basis function network, in the space of the preprocessed features.

    The output for a row ``x`` is ``activations @ weights + bias``, where neuron ``j`` has the
    activation ``exp(-sum(((x - c) / w)**2) / 2 - (t @ (x - c))**2)`` with ``c``, ``w`` and
    ``t`` the rows ``j`` of `centers`, `widths` and `tilts`. Exponents stop at -30.

    Attributes
    ----------
    centers : ndarray of shape (n_neurons, n_features)
        Where each neuron responds most.
    widths : ndarray of shape (n_neurons, n_features)
        How far its response reaches along each feature.
    tilts : ndarray of shape (n_neurons, n_features)
        One more direction, not along a feature, in which it narrows. Zero for none.
    weights : ndarray of shape (n_neurons, n_outputs)
        In the target's units for a regressor, and in logits for a classifier.
    bias : ndarray of shape (n_outputs,)
        The output far from every centre.
    """

    centers: np.ndarray
    widths: np.ndarray
    tilts: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    def activations(self, features: np.ndarray) -> np.ndarray:
        """Return every neuron's activation.

        Parameters
        ----------
        features : ndarray of shape (n_samples, n_features)
            Preprocessed rows.

        Returns
        -------
        ndarray of shape (n_samples, n_neurons)
            Values between 0 and 1.
        """
        # Sums are taken in float64, so that a row's answer does not depend on its batch. The rest
        # is done cell by cell, where float32 is as good as it was in training and twice as fast.
        terms = self._kernel.terms(lift(np.asarray(features, dtype=np.float64)))
        return activate(*terms, np.float32).T.astype(np.float64)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return the network's outputs.

        Parameters
        ----------
        features : ndarray of shape (n_samples, n_features)
            Preprocessed rows.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs)
            The weighted sums of the activations, plus the bias.
        """
        values = np.empty((len(features), len(self.bias)))
        for block in self._blocks(len(features)):
            np.matmul(self.activations(features[block]), self.weights, out=values[block])
        values += self.bias
        return values

    def _strongest(self, features: np.ndarray, n_top: int) -> Iterator[tuple[np.ndarray, ...]]:
        """Yield, block by block, the strongest neurons, their contributions and the others' sum."""
        sizes = np.linalg.norm(self.weights, axis=1)
        for block in self._blocks(len(features)):
            activations = self.activations(features[block])
            weakness = -activations * sizes
            neurons = np.argpartition(weakness, min(n_top, len(sizes)) - 1, axis=1)[:, :n_top]
            order = np.take_along_axis(weakness, neurons, axis=1).argsort(axis=1)
            neurons = np.take_along_axis(neurons, order, axis=1)
            top = np.take_along_axis(activations, neurons, axis=1)
            np.put_along_axis(activations, neurons, 0, axis=1)
            yield neurons, top[:, :, None] * self.weights[neurons], activations @ self.weights

    def _blocks(self, n_rows: int) -> Iterator[slice]:
        # The few arrays of this many rows that a prediction needs fit in the cache.
        size = block_rows(5 * len(self.centers))
        return (slice(start, start + size) for start in range(0, n_rows, size))

    @cached_property
    def _kernel(self) -> Kernel:
        tilts = self.tilts.T if self.tilts.any() else self.tilts.T[:0]
        return Kernel(self.centers.T, np.log(self.widths.T), tilts)


def average(members: Sequence[Networks]) -> RBFNetwork:
    """Return the one network whose output is the mean output of single networks."""
    layout = members[0].layout
    genes = np.hstack([member.to_genes()[:, 0] for member in members]).T.astype(np.float64)
    centers = genes[:, layout.centers].copy()
    return RBFNetwork(
        centers=centers,
        widths=genes[:, layout.widths].copy(),
        tilts=genes[:, layout.tilts].copy() if layout.tilted else np.zeros_like(centers),
        weights=genes[:, layout.weights] / len(members),
        bias=np.hstack([member.bias[:, 0] for member in members]).astype(np.float64).mean(axis=1),
    )


def rescale(
    network: RBFNetwork, factor: np.ndarray | float, shift: np.ndarray | float
) -> RBFNetwork:
    """Return the network whose output is ``factor * output + shift``."""
    return replace(network, weights=network.weights * factor, bias=network.bias * factor + shift)
