"""Gram matrices, and what they answer without another look at the rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from .genes import Networks
from .kernels import Kernel
from .rows import Batch

# Rounding in a float32 Gram matrix acts like noise of this size on its diagonal.
_FLOAT32_NOISE = 2e-6

Targets = Callable[[Batch], np.ndarray]


@dataclass(frozen=True)
class Moments:
    """Weighted means and covariances of some networks' activations and the targets."""

    gram: np.ndarray  # (n_networks, n_neurons, n_neurons)
    cross: np.ndarray  # (n_networks, n_neurons, n_outputs)
    mean_activations: np.ndarray  # (n_networks, n_neurons, 1)
    mean_targets: np.ndarray  # (n_networks, 1, n_outputs)
    ridge: np.ndarray  # (n_networks, n_neurons)

    @classmethod
    def from_products(cls, products: np.ndarray, n_neurons: int, ridge: float) -> "Moments":
        """Centre the result of `products`, summed over the batches of one pass."""
        noise = _FLOAT32_NOISE if products.dtype == np.float32 else _FLOAT32_NOISE**2
        products = products.astype(np.float64)
        neurons, targets = slice(n_neurons), slice(n_neurons, -1)
        means = products[:, neurons, -1:] / products[:, -1:, -1:]
        covariances = products[:, neurons, :-1] - means * products[:, -1:, :-1]
        return cls(
            gram=covariances[:, :, neurons],
            cross=covariances[:, :, n_neurons:],
            mean_activations=means,
            mean_targets=products[:, -1:, targets] / products[:, -1:, -1:],
            ridge=ridge + noise * products.diagonal(axis1=1, axis2=2)[:, neurons],
        )

    def penalised_gram(self) -> np.ndarray:
        """Return a copy of the Gram matrices with the ridge on their diagonals."""
        gram = self.gram.copy()
        np.einsum("pii->pi", gram)[:] += self.ridge
        return gram

    def solve_into(self, networks: Networks) -> None:
        """Give the networks their ridge weights and bias."""
        weights = np.linalg.solve(self.penalised_gram(), self.cross)
        bias = self.mean_targets - self.mean_activations.transpose(0, 2, 1) @ weights
        networks.weights[:] = weights.transpose(0, 2, 1)
        networks.bias[:] = bias.transpose(2, 0, 1)


def products(
    activations: np.ndarray, targets: np.ndarray, weights: np.ndarray, ridge: float
) -> np.ndarray:
    """Return the weighted products of ``[activations, 1]`` with ``[activations, targets, 1]``."""
    n_networks, n_neurons, n_rows = activations.shape
    dtype = np.float32 if ridge > 4 * _FLOAT32_NOISE else np.float64
    roots = np.sqrt(weights, dtype=dtype)
    design: np.ndarray = np.empty((n_networks, n_neurons + len(targets) + 1, n_rows), dtype=dtype)
    np.multiply(activations, roots, out=design[:, :n_neurons])
    design[:, n_neurons:-1] = targets * roots
    design[:, -1] = roots
    needed = np.append(np.arange(n_neurons), -1)
    if len(targets) > n_neurons:
        return design[:, needed] @ design.transpose(0, 2, 1)
    # A matrix times its own transpose takes half the work, which outweighs the unneeded rows.
    return (design @ design.transpose(0, 2, 1))[:, needed]


def measure_moments(
    networks: Networks, batches: Iterable[Batch], targets: Targets, ridge: float
) -> Moments:
    """Return the networks' moments over one pass of batches."""
    kernel = Kernel.of(networks)
    parts = (
        products(kernel.respond(batch.lifted).activations, targets(batch), batch.weights, ridge)
        for batch in batches
    )
    first = next(parts)
    total = sum(parts, first.astype(np.float64))
    return Moments.from_products(total.astype(first.dtype), networks.n_neurons, ridge)


def select_forward(
    gram: np.ndarray, cross: np.ndarray, kept: np.ndarray, candidates: np.ndarray, count: int
) -> np.ndarray:
    """Choose `count` candidates, each time the one that lowers the ridge error most.

    `gram` has the ridge on its diagonal. The neurons in `kept` are in the model from the start.
    """
    n_candidates = len(candidates)
    rows = gram[candidates]
    overlap = rows[:, kept]
    # What remains of candidates and targets once the kept neurons have explained their part.
    remainder = np.concatenate([rows[:, candidates], cross[candidates]], axis=1)
    explained = np.concatenate([overlap.T, cross[kept]], axis=1)
    remainder -= overlap @ np.linalg.solve(gram[kept][:, kept], explained)
    gram, cross = remainder[:, :n_candidates], remainder[:, n_candidates:].copy()

    floor = 1e-9 * np.abs(rows[np.arange(n_candidates), candidates])
    norms = gram.diagonal().copy()
    directions = np.zeros((count, n_candidates))
    chosen = np.empty(count, dtype=np.intp)
    for step in range(count):
        np.maximum(norms, floor, out=norms)
        gains = np.square(cross).sum(axis=1) / norms
        gains[chosen[:step]] = -1
        best = chosen[step] = gains.argmax()
        length = np.sqrt(norms[best])
        direction = (gram[best] - directions[:step, best] @ directions[:step]) / length
        # No overlap exceeds a neuron's own length, but rounding could say so and then snowball.
        lengths = np.sqrt(norms)
        directions[step] = direction = np.minimum(np.maximum(direction, -lengths), lengths)
        cross -= direction[:, None] * (cross[best] / length)
        norms -= np.square(direction)
    return candidates[chosen]
