"""Activations, outputs and gradients of many networks, as a few matrix products.

A neuron's activation is ``exp(-sum(((x - c) / w)**2) / 2 - (t @ (x - c))**2)`` for centre
``c``, widths ``w`` and tilt ``t``. The first term is linear in the lifted row ``[x**2, x, 1]``,
so one product gives it for every neuron and row, and one more gives every gradient. No array
of rows x neurons x features is ever formed.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .genes import Networks
from .rows import Batch

# Products of smaller activations would be denormal numbers, which are very slow.
EXPONENT_FLOOR = -30.0


class Response(NamedTuple):
    """What neurons make of rows. Both arrays have the shape (..., n_neurons, n_rows)."""

    activations: np.ndarray
    projections: np.ndarray | None  # t @ (x - c)


class Kernel:
    """Neurons' shapes as coefficients of lifted rows.

    The arguments have features on their first axis and neurons on the others.
    """

    def __init__(self, centers: np.ndarray, log_widths: np.ndarray, tilts: np.ndarray) -> None:
        n_features = len(centers)
        self.grid = centers.shape[1:]
        flat = (n_features, math.prod(self.grid))
        self.centers = centers.reshape(flat)
        self.precisions = np.exp(-2 * log_widths.reshape(flat))
        self.quadratic = np.empty((2 * n_features + 1, flat[1]), dtype=centers.dtype)
        np.multiply(self.precisions, -0.5, out=self.quadratic[:n_features])
        pull = np.multiply(self.precisions, self.centers, out=self.quadratic[n_features:-1])
        self.quadratic[-1] = -0.5 * (pull * self.centers).sum(axis=0)
        self.linear = None
        if len(tilts):
            tilts = tilts.reshape(flat)
            offset = -(tilts * self.centers).sum(axis=0, keepdims=True)
            self.linear = np.concatenate([tilts, offset])

    @classmethod
    def of(cls, networks: Networks) -> Kernel:
        """Return the kernel of all the neurons of some networks."""
        layout, values = networks.layout, networks.values
        return cls(values[layout.centers], values[layout.widths], values[layout.tilts])

    def terms(self, lifted: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the exponents without tilts, and the projections, for every neuron and row."""
        shape = (*self.grid, lifted.shape[1])
        upright = (self.quadratic.T @ lifted).reshape(shape)
        if self.linear is None:
            return upright, None
        return upright, (self.linear.T @ lifted[len(self.centers) :]).reshape(shape)

    def respond(self, lifted: np.ndarray) -> Response:
        """Activate every neuron on every row."""
        upright, projections = self.terms(lifted)
        return Response(activate(upright, projections), projections)


def activate(
    upright: np.ndarray, projections: np.ndarray | None, dtype: DTypeLike | None = None
) -> np.ndarray:
    """Turn a kernel's `terms` into activations. This may overwrite `upright`."""
    upright = np.asarray(upright, dtype)
    if projections is not None:
        upright -= np.square(projections, dtype=dtype)
    upright.clip(EXPONENT_FLOOR, 0, out=upright)
    return np.exp(upright, out=upright)


def outputs(networks: Networks, activations: np.ndarray, batch: Batch) -> np.ndarray:
    """Return the networks' outputs, of shape (n_networks, n_outputs, n_rows)."""
    values = np.ascontiguousarray(networks.weights) @ activations
    values += networks.bias.transpose(1, 0, 2)
    if len(batch.trend):
        values += networks.coef @ batch.trend
    return values


def predict(networks: Networks, batch: Batch) -> np.ndarray:
    """Return the networks' `outputs` on a batch."""
    return outputs(networks, Kernel.of(networks).respond(batch.lifted).activations, batch)


class Gradient:
    """The gradient of a loss with respect to some networks, summed over batches."""

    def __init__(self, networks: Networks, kernel: Kernel) -> None:
        self._networks = networks
        self._kernel = kernel
        self._sums: list[np.ndarray] = []

    def add(self, batch: Batch, response: Response, by_outputs: np.ndarray) -> None:
        """Add a batch, given the loss's gradient in the outputs. This overwrites `response`."""
        activations, projections = response
        n_rows = activations.shape[2]
        if self._networks.layout.n_outputs == 1:
            # A single weight is a factor of the whole neuron's gradient: apply it last.
            activations *= by_outputs
            by_lifted = batch.lifted @ activations.reshape(-1, n_rows).T
            by_weights = by_lifted[-1:].copy()
        else:
            by_weights = (by_outputs @ activations.transpose(0, 2, 1)).transpose(1, 0, 2)
            activations *= (
                np.ascontiguousarray(self._networks.weights.transpose(0, 2, 1)) @ by_outputs
            )
            by_lifted = batch.lifted @ activations.reshape(-1, n_rows).T
        sums = [by_outputs.sum(axis=2), by_outputs @ batch.trend.T, by_weights, by_lifted]
        if projections is not None:
            projections *= activations
            plain = batch.lifted[self._networks.layout.n_features :]
            sums.append(plain @ projections.reshape(-1, n_rows).T)
        self._sums = list(map(np.add, self._sums, sums, strict=True)) if self._sums else sums

    def total(self) -> Networks:
        """Return the gradient, in the networks' own form."""
        networks, kernel, layout = self._networks, self._kernel, self._networks.layout
        by_bias, by_trend, by_weights, by_lifted, *by_tilt = self._sums
        squares, plain, constant = (
            by_lifted[layout.centers],
            by_lifted[layout.widths],
            by_lifted[-1],
        )

        values = np.empty((layout.n_genes, len(constant)), dtype=constant.dtype)
        offsets = plain - kernel.centers * constant
        np.multiply(kernel.precisions, offsets, out=values[layout.centers])
        spreads = squares - kernel.centers * (plain + offsets)
        np.multiply(kernel.precisions, spreads, out=values[layout.widths])
        if kernel.linear is not None:
            along = 2 * by_tilt[0]
            values[layout.centers] += kernel.linear[:-1] * along[-1]
            values[layout.tilts] = kernel.centers * along[-1] - along[:-1]
        if layout.n_outputs == 1:
            values[layout.shape] *= networks.values[-1].reshape(-1)
        values[layout.weights] = by_weights.reshape(layout.n_outputs, -1)
        values = values.reshape(networks.values.shape)
        return Networks(layout, values, by_bias.T[:, :, None], by_trend)
