"""Training rows, served in batches that are ready for the kernels."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import cycle, islice

import numpy as np
from numpy.typing import DTypeLike

from .monotone import FeatureConstraints, NetworkConstraints

# 1 MiB of float32: a block's activations stay in the L2 cache between passes.
CACHE_CELLS = 2**18


def lift(features: np.ndarray, dtype: DTypeLike | None = None) -> np.ndarray:
    """Return ``[x**2, x, 1]`` for each row: every neuron's exponent is linear in it."""
    n_rows, n_features = features.shape
    lifted = np.empty((2 * n_features + 1, n_rows), dtype=dtype or features.dtype)
    lifted[n_features:-1] = features.T
    np.square(lifted[n_features:-1], out=lifted[:n_features])
    lifted[-1] = 1
    return lifted


def block_rows(n_neurons: int) -> int:
    """Return how many rows to process at a time for so many neurons."""
    return max(128, CACHE_CELLS // max(1, n_neurons))


@dataclass(frozen=True)
class Batch:
    """A few rows, one in each column of its arrays."""

    lifted: np.ndarray  # (2 * n_features + 1, n_rows)
    trend: np.ndarray  # (n_trend, n_rows): the inputs of the networks' linear part
    targets: np.ndarray  # (n_outputs, n_rows)
    weights: np.ndarray  # (n_rows,); they sum to 1 over the batches of one pass

    @property
    def features(self) -> np.ndarray:
        """Return the features, of shape (n_features, n_rows)."""
        return self.lifted[len(self.lifted) // 2 : -1]


@dataclass(frozen=True)
class Trend:
    """The features of the networks' linear part, each scaled by its slope's prior deviation."""

    features: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    scales: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.float32))

    def __len__(self) -> int:
        return len(self.features)


@dataclass(frozen=True)
class Rows:
    """A selection from a table. Selections share the table's arrays."""

    features: np.ndarray  # (n_table, n_features), float32
    # Class numbers of shape (n_table,), or values of shape (n_table, n_outputs).
    targets: np.ndarray
    weights: np.ndarray  # (n_table,)
    n_outputs: int
    index: np.ndarray
    n_straight: int = 0  # so many of the last features are for the trend alone
    evidence: float = 1.0  # what a row is worth, given near-copies and unequal weights
    trend: Trend = field(default_factory=Trend)
    dtype: DTypeLike = np.float32  # of the batches
    # In a wide table each island has features of its own, and its neurons see only these.
    visible: np.ndarray | None = None
    constraints: FeatureConstraints | None = None

    def __len__(self) -> int:
        return len(self.index)

    @property
    def n_features(self) -> int:
        """Return the number of features that the finished network's neurons see."""
        return self.features.shape[1] - self.n_straight

    @property
    def seen(self) -> np.ndarray | slice:
        """Return the features that neurons see while they learn from these rows."""
        return slice(self.n_features) if self.visible is None else self.visible

    @cached_property
    def monotone(self) -> NetworkConstraints | None:
        """Return the constraints on networks that learn from these rows, if there are any."""
        if self.constraints is None:
            return None
        return self.constraints.for_networks(self.seen, self.trend.features)

    @property
    def n_effective(self) -> float:
        """Return the number of independent rows of equal weight that would say as much."""
        return max(1.0, self.evidence * len(self))

    def select(self, index: np.ndarray) -> Rows:
        """Return the rows at these positions of the table."""
        return replace(self, index=index)

    def sample(self, size: int, rng: np.random.Generator) -> Rows:
        """Return at most `size` rows, drawn without replacement."""
        if len(self) <= size:
            return self
        return self.select(rng.choice(self.index, size, replace=False))

    def sample_by_weight(self, size: int, rng: np.random.Generator) -> Rows:
        """Like `sample`, but each draw favours a row in proportion to its weight."""
        priorities = self.weights[self.index] / rng.exponential(size=len(self))
        return self.select(self.index[np.argsort(-priorities)[:size]])

    def mean_targets(self) -> np.ndarray:
        """Return the weighted mean of each coded target."""
        weights, targets = self.weights[self.index], self.targets[self.index]
        if targets.ndim == 2:
            sums = weights @ targets
        else:
            sums = np.bincount(targets, weights, max(2, self.n_outputs))[-self.n_outputs :]
        return (sums / weights.sum()).astype(np.float32)

    def sites(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return the features of random rows, one in each column."""
        chosen = np.resize(rng.choice(self.index, min(count, len(self)), replace=False), count)
        return self.features[chosen][:, self.seen].T

    def batch(self) -> Batch:
        """Return all the rows as one batch."""
        return next(self.blocks(len(self)))

    def blocks(self, size: int) -> Iterator[Batch]:
        """Yield every row once, in even batches of at most `size` rows."""
        weights = self.weights[self.index]
        weights = (weights / weights.sum()).astype(np.float32)
        n_blocks = -(-len(self) // size)
        for block in range(n_blocks):
            part = slice(block * len(self) // n_blocks, (block + 1) * len(self) // n_blocks)
            index = self.index[part]
            features = self.features.take(index, axis=0)
            lifted = lift(features[:, self.seen], self.dtype)
            trend = features.T[self.trend.features] * self.trend.scales[:, None]
            yield Batch(lifted, trend, self._code(index), weights[part])

    def minibatches(self, size: int, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Yield `count` random batches, each with weights that sum to 1."""
        if len(self) <= size:
            return islice(cycle([self.batch()]), count)
        chosen = rng.choice(self.index, min(len(self), size * count), replace=False)
        parts = np.array_split(chosen, -(-len(chosen) // size))
        batches = (self.select(part).batch() for part in parts)
        return batches if len(parts) >= count else islice(cycle(batches), count)

    def coded_targets(self) -> np.ndarray:
        """Return the targets as a batch has them."""
        return self._code(self.index)

    def _code(self, index: np.ndarray) -> np.ndarray:
        targets = self.targets[index]
        if targets.ndim == 2:
            return np.ascontiguousarray(targets.T)
        # Two classes share one output, which stands for the second.
        classes = np.arange(self.n_outputs) + (self.n_outputs == 1)
        return (classes[:, None] == targets).astype(np.float32)
