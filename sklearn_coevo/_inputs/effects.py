"""What each level of a category says about the target, measured without the row that it is for."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

N_PARTS = 5  # a training row's effects come from the other parts
_N_SWEEPS = 4
_N_DIRECTIONS = 2  # of interaction, for each column
_N_NULL_DRAWS = 6


@dataclass(frozen=True)
class Effects:
    """All that it takes to measure the effects of some columns on any selection of the rows.

    A column's features are its main effects, its interactions and the logarithm of its count.
    """

    codes: list[np.ndarray]  # for each column, the rows' places in its table
    sizes: list[int]
    partners: list[np.ndarray]  # (n_rows, n_directions): what the levels change the slope of
    controls: np.ndarray  # (n_rows, n_controls): features whose linear part is not the levels'
    signals: np.ndarray  # (n_rows, n_signals): the target, tamed
    weights: np.ndarray  # 1 for an independent row of ordinary weight
    parts: np.ndarray

    def measure(self, training: np.ndarray) -> list[np.ndarray]:
        """Return tables (n_levels, N_PARTS + 1, n_features): without each part, then with all."""
        weights = self.weights[training, None] * (
            self.parts[training, None] != np.arange(N_PARTS + 1)
        )
        codes = [column[training] for column in self.codes]
        sums = [_summer(column, size) for column, size in zip(codes, self.sizes, strict=True)]
        counts = [summer @ weights for summer in sums]
        mains, residuals = self._backfit(training, weights, codes, sums, counts)
        tables = []
        for main, partners, summer, count in zip(mains, self.partners, sums, counts, strict=True):
            products = residuals[:, :, :1] * partners[training, None]
            products -= _mean(products, weights)
            slopes = variance = _mean(np.square(products), weights)
            for _ in range(_N_SWEEPS):
                slopes, variance = _shrunk(summer, products, weights, count, variance)
            logs = np.log1p(count)
            typical = (count * logs).sum(axis=0) / (count.sum(axis=0) + 1e-30)
            tables.append(np.dstack([main, slopes, np.where(count > 0, logs - typical, 0)]))
        return tables

    def _backfit(
        self, training: np.ndarray, weights: np.ndarray, codes: list, sums: list, counts: list
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Fit all columns and the controls jointly, so that none takes the credit for another."""
        controls = self.controls[training]
        residuals = np.repeat(self.signals[training, None], N_PARTS + 1, axis=1)
        flat = residuals.reshape(len(training), -1)
        grams = np.array([(controls.T * own) @ controls for own in weights.T], dtype=np.float64)
        inverses = np.linalg.inv(grams + len(controls.T) * np.eye(len(controls.T)) / 4)
        mains = [np.zeros((size, *residuals.shape[1:]), np.float32) for size in self.sizes]
        variances = [np.full(residuals.shape[1:], 0.1, np.float32)] * len(codes)
        for _ in range(_N_SWEEPS):
            cross = controls.T @ (residuals * weights[:, :, None]).reshape(flat.shape)
            steps = np.einsum("fpq,qfk->pfk", inverses, cross.reshape(-1, *residuals.shape[1:]))
            flat -= controls @ steps.reshape(len(steps), flat.shape[1]).astype(np.float32)
            residuals -= _mean(residuals, weights)
            for j, column in enumerate(codes):
                residuals += mains[j].take(column, axis=0)
                mains[j], variances[j] = _shrunk(
                    sums[j], residuals, weights, counts[j], variances[j]
                )
                residuals -= mains[j].take(column, axis=0)
        return mains, residuals

    def features(
        self, tables: list[np.ndarray], rows: np.ndarray, is_training: bool
    ) -> list[np.ndarray]:
        """Return each column's features for some rows."""
        parts = self.parts[rows] if is_training else N_PARTS
        return [table[codes[rows], parts] for table, codes in zip(tables, self.codes, strict=True)]


def _summer(codes: np.ndarray, size: int) -> sparse.csc_array:
    """Return the matrix that sums rows by level."""
    ones = np.ones(len(codes), dtype=np.float32)
    return sparse.csc_array((ones, codes, np.arange(len(codes) + 1)), shape=(size, len(codes)))


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("nf,nfk->fk", weights, values) / (weights.sum(axis=0)[:, None] + 1e-30)


def _shrunk(
    summer: sparse.csc_array,
    values: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    variance: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the levels' means, shrunk for a given variance among them, and a better variance."""
    weighted, counts = values * weights[:, :, None], counts[:, :, None]
    totals = (summer @ weighted.reshape(len(values), -1)).reshape(len(counts), *values.shape[1:])
    squares = np.einsum("nfk,nfk->fk", weighted, values) / (counts.sum(axis=0) + 1e-30)
    noise = np.maximum(squares - variance, 0.02 * squares) + 1e-12
    trust = variance / (variance * counts + noise)
    means = totals * trust
    return means, np.square(means).sum(axis=0) / ((counts * trust).sum(axis=0) + 1)


def interactions(
    codes: np.ndarray, halves: np.ndarray, products: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the directions, among the partners, whose slope differs from level to level.

    `products` are residuals times partners. Two halves of the rows must agree on a direction
    well beyond what they do when each level's sign is drawn at random.
    """
    size = codes.max() + 1
    by_half = _summer(codes + size * halves, 2 * size) @ (products - products.mean(axis=0))
    scale = np.sqrt(np.bincount(codes) + 1, dtype=np.float32)[:, None]
    first, second = by_half[:size] / scale, by_half[size:] / scale

    def agreement(signs: np.ndarray | float) -> np.ndarray:
        both = first.T @ (signs * second)
        return both + both.T

    draws = rng.choice(np.array([-1, 1], np.float32), (_N_NULL_DRAWS, size, 1))
    chance = np.mean([np.abs(np.linalg.eigvalsh(agreement(signs))).max() for signs in draws])
    strengths, directions = np.linalg.eigh(agreement(1.0))
    return directions[:, -_N_DIRECTIONS:][:, strengths[-_N_DIRECTIONS:] > 2.5 * chance + 1e-9]
