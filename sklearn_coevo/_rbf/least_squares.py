"""Gram matrices, and what they answer without another look at the rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .genes import Networks
from .kernels import Kernel
from .monotone import NetworkConstraints, solve_signed
from .rows import Batch

# Rounding in a float32 Gram matrix acts like noise of this size on its diagonal.
_FLOAT32_NOISE = 2e-6

# A batch -> the targets and the row weights of a least-squares problem, shared or for each network
type Problem = Callable[[Batch], tuple[np.ndarray, np.ndarray]]


class Ridge(NamedTuple):
    """The penalties on the squares of the neurons' weights and of the trend's coefficients."""

    weights: float
    coef: float
    factors: np.ndarray | None = None  # of both, for each output
    monotone: NetworkConstraints | None = None  # the signs that they must have

    def of(self, outputs: slice) -> Ridge:
        """Return the penalties of some of the outputs."""
        return self if self.factors is None else self._replace(factors=self.factors[outputs])


@dataclass(frozen=True)
class Moments:
    """Weighted means and covariances of the targets and the terms: neurons, then the trend."""

    n_neurons: int
    terms: np.ndarray  # (n_networks, n_terms, n_terms)
    with_targets: np.ndarray  # (n_networks, n_terms, n_outputs)
    mean_terms: np.ndarray  # (n_networks, n_terms, 1)
    mean_targets: np.ndarray  # (n_networks, 1, n_outputs)
    ridge: np.ndarray  # (n_networks, n_terms)
    more_ridge: np.ndarray | None = None  # (n_outputs, n_terms): what each output adds to it
    monotone: NetworkConstraints | None = None

    @classmethod
    def from_products(cls, products: np.ndarray, n_neurons: int, ridge: Ridge) -> Moments:
        """Centre the result of `products`, summed over the batches of one pass."""
        noise = _FLOAT32_NOISE if products.dtype == np.float32 else _FLOAT32_NOISE**2
        products, n_terms = products.astype(np.float64), products.shape[1] - 1
        terms, targets = slice(n_terms), slice(n_terms, -1)
        means = products[:, terms, -1:] / products[:, -1:, -1:]
        covariances = products[:, terms, :-1] - means * products[:, -1:, :-1]
        penalties = np.repeat([ridge.weights, ridge.coef], [n_neurons, n_terms - n_neurons])
        return cls(
            n_neurons=n_neurons,
            terms=covariances[:, :, terms],
            with_targets=covariances[:, :, n_terms:],
            mean_terms=means,
            mean_targets=products[:, -1:, targets] / products[:, -1:, -1:],
            ridge=noise * products.diagonal(axis1=1, axis2=2)[:, terms] + penalties,
            more_ridge=None if ridge.factors is None else np.outer(ridge.factors - 1, penalties),
            monotone=ridge.monotone,
        )

    @cached_property
    def _without_trend(self) -> np.ndarray:
        """Return the neurons' covariances with neurons and targets, less the trend's part."""
        n = self.n_neurons
        both = np.concatenate([self.terms[:, :, :n], self.with_targets], axis=2)
        trend = _add_diagonal(self.terms[:, n:, n:], self.ridge[:, n:])
        return both[:, :n] - self.terms[:, :n, n:] @ np.linalg.solve(trend, both[:, n:])

    @property
    def gram(self) -> np.ndarray:
        """Return the neurons' covariances, of shape (n_networks, n_neurons, n_neurons)."""
        return self._without_trend[:, :, : self.n_neurons]

    @property
    def cross(self) -> np.ndarray:
        """Return their covariances with the targets: (n_networks, n_neurons, n_outputs)."""
        return self._without_trend[:, :, self.n_neurons :]

    def penalised_gram(self) -> np.ndarray:
        """Return a copy of `gram` with the ridge on its diagonals."""
        return _add_diagonal(self.gram, self.ridge[:, : self.n_neurons])

    def of_terms(self, kept: np.ndarray) -> Moments:
        """Return the moments of the terms in a mask."""
        return Moments(
            n_neurons=int(kept[: self.n_neurons].sum()),
            terms=self.terms[:, kept][:, :, kept],
            with_targets=self.with_targets[:, kept],
            mean_terms=self.mean_terms[:, kept],
            mean_targets=self.mean_targets,
            ridge=self.ridge[:, kept],
            more_ridge=None if self.more_ridge is None else self.more_ridge[:, kept],
            monotone=self.monotone and self.monotone.of_lines(kept[self.n_neurons :]),
        )

    def solve_into(self, networks: Networks, outputs: slice = slice(None)) -> None:
        """Give the networks their ridge weights, coefficients and bias for these outputs."""
        signs = self.monotone.term_signs(networks) if self.monotone else [None] * len(self.terms)
        systems = zip(_add_diagonal(self.terms, self.ridge), self.with_targets, signs, strict=True)
        solution = np.array([self._solve(*system) for system in systems])
        bias = self.mean_targets - self.mean_terms.transpose(0, 2, 1) @ solution
        networks.weights[:, outputs] = solution[:, : self.n_neurons].transpose(0, 2, 1)
        networks.coef[:, outputs] = solution[:, self.n_neurons :].transpose(0, 2, 1)
        networks.bias[outputs] = bias.transpose(2, 0, 1)

    def _solve(self, matrix: np.ndarray, right: np.ndarray, signs: np.ndarray | None) -> np.ndarray:
        solve = _solve_positive if signs is None else partial(solve_signed, signs=signs)
        if self.more_ridge is None:
            return solve(matrix, right)
        outputs = zip(self.more_ridge, right.T, strict=True)
        return np.hstack([solve(matrix + np.diag(more), own[:, None]) for more, own in outputs])


def _add_diagonal(matrices: np.ndarray, diagonals: np.ndarray) -> np.ndarray:
    matrices = matrices.copy()
    matrices.reshape(len(matrices), -1)[:, :: matrices.shape[1] + 1] += diagonals
    return matrices


def _solve_positive(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve by Cholesky, in half the time, unless rounding has made the matrix indefinite."""
    solution, failed = lapack.dposv(matrix.T, right)[1:] if len(right) else (right, False)
    return np.linalg.solve(matrix, right) if failed else solution


def products(
    activations: np.ndarray,
    trend: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    ridge: Ridge,
) -> np.ndarray:
    """Return the weighted products of ``[terms, 1]`` with ``[terms, targets, 1]``."""
    n_networks, n_neurons, n_rows = activations.shape
    n_terms, n_outputs = n_neurons + len(trend), targets.shape[-2]
    dtype = activations.dtype if ridge.weights > 4 * _FLOAT32_NOISE else np.float64
    roots = np.sqrt(weights, dtype=dtype)
    design: np.ndarray = np.empty((n_networks, n_terms + n_outputs + 1, n_rows), dtype=dtype)
    np.multiply(activations, roots, out=design[:, :n_neurons])
    np.multiply(trend, roots, out=design[:, n_neurons:n_terms])
    np.multiply(targets, roots, out=design[:, n_terms:-1])
    design[:, -1:] = roots
    needed = np.arange(n_terms + 1)
    needed[-1] = -1
    if n_outputs > n_terms:
        return design[:, needed] @ design.transpose(0, 2, 1)
    # A matrix times its own transpose takes half the work, which outweighs the unneeded rows.
    return (design @ design.transpose(0, 2, 1))[:, needed]


def measure_moments(
    networks: Networks, batches: Iterable[Batch], problem: Problem, ridge: Ridge
) -> Moments:
    """Return the networks' moments over one pass of batches."""
    kernel = Kernel.of(networks)
    parts = (
        products(kernel.respond(batch.lifted).activations, batch.trend, *problem(batch), ridge)
        for batch in batches
    )
    first = next(parts)
    total = sum(parts, first.astype(np.float64))
    return Moments.from_products(total.astype(first.dtype), networks.n_neurons, ridge)


def select_forward(
    gram: np.ndarray,
    cross: np.ndarray,
    kept: np.ndarray,
    candidates: np.ndarray,
    count: int,
    signs: np.ndarray | None = None,
) -> np.ndarray:
    """Choose `count` candidates, each time the one that lowers the ridge error most.

    `gram` has the ridge on its diagonal. The neurons in `kept` are in the model from the start.
    If there are `signs`, a neuron whose weight would have the other one gains nothing.
    """
    n_candidates = len(candidates)
    rows = gram[candidates]
    overlap = rows[:, kept]
    # What remains of candidates and targets once the kept neurons have explained their part.
    remainder = np.concatenate([rows[:, candidates], cross[candidates]], axis=1)
    explained = np.concatenate([overlap.T, cross[kept]], axis=1)
    remainder -= overlap @ np.linalg.solve(gram[kept][:, kept], explained)
    gram, cross = remainder[:, :n_candidates], remainder[:, n_candidates:]

    sizes = rows[np.arange(n_candidates), candidates]
    steps = forward_steps(gram, cross, sizes, count, None if signs is None else signs[candidates])
    return candidates[[step.neuron for step in steps]]


class ForwardStep(NamedTuple):
    """A chosen neuron, as one more row of the Cholesky factor of the chosen ones' Gram matrix."""

    neuron: int
    overlaps: np.ndarray  # (n_neurons,): of every neuron with what this one adds, at unit length
    explained: np.ndarray  # (n_outputs,): the same for the targets


def forward_steps(
    gram: np.ndarray,
    cross: np.ndarray,
    sizes: np.ndarray,
    count: int,
    signs: np.ndarray | None = None,
) -> Iterator[ForwardStep]:
    """Yield `count` steps of forward selection. `sizes` are the neurons' squared lengths."""
    cross, norms, floor = cross.copy(), gram.diagonal().copy(), 1e-9 * np.abs(sizes)
    directions = np.zeros((count, len(gram)))
    is_chosen = np.zeros(len(gram), dtype=bool)
    for step in range(count):
        np.maximum(norms, floor, out=norms)
        usable = cross if signs is None else cross * (cross * signs[:, None] >= 0)
        gains = np.square(usable).sum(axis=1) / norms
        gains[is_chosen] = -1
        best = int(gains.argmax())
        is_chosen[best] = True
        lengths = np.sqrt(norms)
        direction = (gram[best] - directions[:step, best] @ directions[:step]) / lengths[best]
        # No overlap exceeds a neuron's own length, but rounding could say so and then snowball.
        directions[step] = direction = np.minimum(np.maximum(direction, -lengths), lengths)
        explained = cross[best] / lengths[best]
        cross -= direction[:, None] * explained
        norms -= np.square(direction)
        yield ForwardStep(best, direction, explained)
