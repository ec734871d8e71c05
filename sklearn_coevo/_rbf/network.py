"""The fitted predictor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from .genes import Networks
from .kernels import EXPONENT_FLOOR, Kernel
from .rows import Rows, block_rows, lift

_BY_NEURON = ("centers", "widths", "tilts", "weights")  # the arrays with a row for each
_FEW_ROWS = 4
_CANCELLING = 1e3  # the weights' total size, relative to the outputs' range


@dataclass(frozen=True, eq=False)
class RBFNetwork:
    """A radial basis function network, in the space of the preprocessed features.

    The output for a row ``x`` is ``activations @ weights + x @ slopes + bias``, where neuron ``j``
    has the activation ``exp(-sum(((x - c) / w)**2) / 2 - (t @ (x - c))**2)`` with ``c``, ``w`` and
    ``t`` the rows ``j`` of `centers`, `widths` and `tilts`. Exponents stop at -30.

    With ``preprocessing="robust"`` a row ends with features that only the linear part sees: the
    numeric columns once more, standardised but not bent.

    Attributes
    ----------
    centers : ndarray of shape (n_neurons, n_features)
        Where each neuron responds most.
    widths : ndarray of shape (n_neurons, n_features)
        How far its response reaches along each feature; infinite for one that it does not use.
    tilts : ndarray of shape (n_neurons, n_features)
        One more direction, not along a feature, in which it narrows. Zero for none.
    weights : ndarray of shape (n_neurons, n_outputs)
        In the target's units, in their logarithm under a loss with a log link, and in logits
        for a classifier. The quantile losses may stretch the sum afterwards, where the targets lie
        far apart.
    bias : ndarray of shape (n_outputs,)
        The constant.
    slopes : ndarray of shape (n_all_features, n_outputs)
        The linear part, in the units of the weights.
    """

    centers: np.ndarray
    widths: np.ndarray
    tilts: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    slopes: np.ndarray

    def activations(self, features: np.ndarray) -> np.ndarray:
        """Return every neuron's activation.

        Parameters
        ----------
        features : ndarray of shape (n_samples, n_all_features)
            Preprocessed rows.

        Returns
        -------
        ndarray of shape (n_samples, n_neurons)
            Values between 0 and 1.
        """
        return np.exp(self._exponents(features)[0]).T

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return the network's outputs.

        Parameters
        ----------
        features : ndarray of shape (n_samples, n_all_features)
            Preprocessed rows.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs)
            The weighted sums of the activations, plus the linear part and the bias.
        """
        values = np.asarray(features, dtype=np.float64) @ self.slopes
        function, constant = self._summation
        # Optimisers ask for a row or two at a time, where the machine's widest type costs little.
        dtype = np.longdouble if function is np.expm1 and len(features) <= _FEW_ROWS else np.float64
        for block in self._blocks(len(features)):
            exponents = self._exponents(features[block], dtype)[0]
            values[block] += function(exponents, out=exponents).T @ self.weights + constant
        return values

    def gradient(self, features: np.ndarray) -> np.ndarray:
        """Return the derivatives of the outputs in the features.

        Parameters
        ----------
        features : ndarray of shape (n_samples, n_all_features)
            Preprocessed rows.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs, n_all_features)
            Exact derivatives.
        """
        found = self.slopes.T[None].repeat(len(features), axis=0)
        quadratic, linear = self._coefficients
        n_seen = len(linear) - 1
        for block in self._blocks(len(features)):
            exponents, projections = self._exponents(features[block])
            activations = np.exp(exponents)
            for output, weights in enumerate(self.weights.T):
                terms = activations * weights[:, None]
                by_lifted = quadratic[:-1] @ terms
                by_features = (
                    2 * by_lifted[:n_seen] * features[block, :n_seen].T + by_lifted[n_seen:]
                )
                by_features -= 2 * linear[:-1] @ (projections * terms[: len(projections)])
                found[block, output, :n_seen] += by_features.T
        return found

    def _exponents(
        self, features: np.ndarray, dtype: type = np.float64
    ) -> tuple[np.ndarray, np.ndarray]:
        quadratic, linear = self._coefficients
        n_seen = len(linear) - 1
        lifted = lift(np.asarray(features)[:, :n_seen], dtype)
        exponents, projections = quadratic.T @ lifted, linear.T @ lifted[n_seen:]
        exponents[: len(projections)] -= np.square(projections)
        return exponents.clip(EXPONENT_FLOOR, 0, out=exponents), projections

    def _blocks(self, n_rows: int) -> Iterator[slice]:
        # The few arrays of this many rows that a prediction needs fit in the cache.
        size = block_rows(4 * len(self.centers) + 1)
        return (slice(start, start + size) for start in range(0, n_rows, size))

    @cached_property
    def _summation(self) -> tuple[np.ufunc, np.ndarray]:
        """Return what turns exponents into the terms of the sum, and the constant to add.

        Where wide neurons have large weights that cancel, their activations' distance from 1
        keeps the digits that finite differences need. It takes twice as long.
        """
        swing = (
            np.ptp(self.activations(self.centers[:16]) @ self.weights, axis=0)
            if len(self.centers)
            else 0
        )
        if (np.abs(self.weights).sum(axis=0) > _CANCELLING * swing).any():
            return np.expm1, self.weights.sum(axis=0) + self.bias
        return np.exp, self.bias

    @cached_property
    def _coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `Kernel`'s two matrices; the second ends with the last tilted neuron."""
        kernel = Kernel(self.centers.T, np.log(self.widths.T), self.tilts.T)
        if kernel.linear is None:
            return kernel.quadratic, np.empty((1, 0))
        n_tilted = np.flatnonzero(self.tilts.any(axis=1)).max(initial=-1) + 1
        return kernel.quadratic, np.ascontiguousarray(kernel.linear[:, :n_tilted])

    def __reduce__(self) -> tuple[type, tuple[np.ndarray, ...]]:
        return RBFNetwork, tuple(getattr(self, field.name) for field in fields(self))

    def __setstate__(self, state: dict[str, np.ndarray]) -> None:
        # Only a network that release 0.1.0 pickled has a state. It has no linear part.
        state = {"slopes": np.zeros((state["centers"].shape[1], len(state["bias"])))} | state
        vars(self).update({field.name: state[field.name] for field in fields(self)})


RBFNetwork.__module__ = "sklearn_coevo"  # a pickle names the class by its public place


def linear_network(coef: np.ndarray, bias: np.ndarray, n_features: int) -> RBFNetwork:
    """Return a network without neurons."""
    none = np.empty((0, n_features))
    return RBFNetwork(none, none, none, np.empty((0, len(bias))), bias.astype(np.float64), coef)


def network_of(one: Networks, rows: Rows) -> RBFNetwork:
    """Return the predictor that stands for one network that was trained on such rows."""
    layout, genes = one.layout, one.to_genes()[:, 0].T.astype(np.float64)
    coef = np.zeros((rows.features.shape[1], layout.n_outputs))
    coef[rows.trend.features] = (one.coef[0] * rows.trend.scales).T
    centers, tilts = np.zeros((2, len(genes), rows.n_features))
    widths = np.full(centers.shape, np.inf)
    centers[:, rows.seen], widths[:, rows.seen] = genes[:, layout.centers], genes[:, layout.widths]
    if layout.tilted:
        tilts[:, rows.seen] = genes[:, layout.tilts]
    return RBFNetwork(
        centers=centers,
        widths=widths,
        tilts=tilts,
        weights=genes[:, layout.weights].copy(),
        bias=one.bias[:, 0, 0].astype(np.float64),
        slopes=coef,
    )


def add_up(networks: Sequence[RBFNetwork]) -> RBFNetwork:
    """Return the one network whose output is the sum of theirs. Tilted neurons come first."""
    order = np.argsort(~np.vstack([one.tilts for one in networks]).any(axis=1), kind="stable")
    stacked = {
        name: np.vstack([getattr(one, name) for one in networks])[order] for name in _BY_NEURON
    }
    summed = {
        name: np.sum([getattr(one, name) for one in networks], 0) for name in ("bias", "slopes")
    }
    return RBFNetwork(**stacked, **summed)


def with_neurons(network: RBFNetwork, kept: np.ndarray | slice) -> RBFNetwork:
    """Return the network with only some of its neurons."""
    return replace(network, **{name: getattr(network, name)[kept] for name in _BY_NEURON})


def rescale(
    network: RBFNetwork, factor: np.ndarray | float, shift: np.ndarray | float
) -> RBFNetwork:
    """Return the network whose output is ``factor * output + shift``."""
    weights, coef = network.weights * factor, network.slopes * factor
    return replace(network, weights=weights, slopes=coef, bias=network.bias * factor + shift)
