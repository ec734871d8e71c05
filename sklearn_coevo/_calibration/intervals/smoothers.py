"""Regressions that cross-validate themselves. A part is one fold of the held-out rows."""

from typing import NamedTuple

import numpy as np

from .sample import TINY, mean


class CrossFit(NamedTuple):
    """A fit to a signal whose weighted mean is 0, and its out-of-fold predictions."""

    coef: np.ndarray
    intercept: float
    left_out: np.ndarray  # (n_rows,): each row's prediction, from a fit without its part

    def scaled(self, factor: float) -> CrossFit:
        """Return the fit times a factor."""
        return CrossFit(factor * self.coef, factor * self.intercept, factor * self.left_out)


class PartRidge:
    """Ridge regression, with and without each part, on inputs of shape (n_rows, n_inputs)."""

    def __init__(
        self, inputs: np.ndarray, penalty: float, weights: np.ndarray, parts: np.ndarray
    ) -> None:
        self._weights, self._centre = weights, mean(inputs, weights)
        members = [np.flatnonzero(parts == part) for part in np.unique(parts)]
        self._blocks = [(rows, inputs[rows] - self._centre) for rows in members]
        scaled = (block * np.sqrt(weights[rows, None]) for rows, block in self._blocks)
        # The normal equations are a sum over the parts, so leaving one out is a subtraction.
        grams = np.array([block.T @ block for block in scaled])
        self._gram = grams.sum(axis=0) + penalty * np.eye(inputs.shape[1])
        self._grams_without = self._gram - grams

    def fit(self, signal: np.ndarray) -> CrossFit:
        """Return the fit with a coefficient for each input."""
        weighted = signal * self._weights
        by_part = np.array([weighted[rows] @ block for rows, block in self._blocks])  # X'Wy
        total, left_out = by_part.sum(axis=0), np.empty_like(signal)
        coefs_without = np.linalg.solve(self._grams_without, (total - by_part)[:, :, None])
        for (rows, block), coef in zip(self._blocks, coefs_without, strict=True):
            left_out[rows] = block @ coef[:, 0]
        coef = np.linalg.solve(self._gram, total)
        return CrossFit(coef, -self._centre @ coef, left_out)


class BinMeans:
    """The mean in each bin of a column, shrunk towards 0 as a random effect (empirical Bayes)."""

    def __init__(
        self, bins: np.ndarray, n_bins: int, weights: np.ndarray, parts: np.ndarray
    ) -> None:
        self._weights, self._shape = weights, (n_bins, int(parts.max()) + 1)
        self._cells = bins * self._shape[1] + parts  # places in a flat table of bins by parts
        self._counts = self._sums(weights)

    def fit(self, signal: np.ndarray) -> CrossFit:
        """Return the fit with a coefficient for each bin."""
        sums, counts = self._sums(signal * self._weights), self._counts
        within = mean(np.square(signal), self._weights) + TINY  # bounds the variance within bins
        # The variance between bins is the covariance of rows in one bin, less its standard error.
        # Only pairs from different parts count: one period may be noisy by chance.
        n_pairs = abs(_products_across_parts(counts))
        beyond_chance = _products_across_parts(sums) - within * np.sqrt(2 * n_pairs)
        between = max(0.0, beyond_chance) / (n_pairs + 1e-6)

        def shrunk(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
            return between * sums / (between * counts + within)

        bin_sums, bin_counts = sums.sum(axis=1), counts.sum(axis=1)
        without = shrunk(bin_sums[:, None] - sums, bin_counts[:, None] - counts)
        return CrossFit(shrunk(bin_sums, bin_counts), 0.0, without.ravel()[self._cells])

    def _sums(self, values: np.ndarray) -> np.ndarray:
        """Add up the rows' values: (n_bins, n_parts)."""
        return np.bincount(self._cells, values, np.prod(self._shape)).reshape(self._shape)


def _products_across_parts(table: np.ndarray) -> float:
    """Return the sum of the products of two different entries in a row of (n_bins, n_parts)."""
    return float((table * (table.sum(axis=1, keepdims=True) - table)).sum())
