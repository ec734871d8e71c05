"""Puts many numeric columns on one scale. Zero stays zero, so a sparse matrix stays sparse."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from ..reading.containers import Matrix
from ..reading.table import BLOCK_CELLS

STRAIGHT = 8.0  # so many units from its median, a value goes on as a logarithm
FARTHEST = 1e30  # in units; it keeps absurd values finite
_RARITY_POWER = 0.15  # a rare word or flag counts a little more than a common one, as in TF-IDF


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each number becomes ``gain * squash((value - median) / unit)``, less the image of 0.

    A gap counts as the median. Columns that had gaps also get an indicator, behind all numbers.
    """

    numbers: np.ndarray  # the user's columns, without those that were all 0
    medians: np.ndarray  # these three have an entry for each of the `numbers`
    units: np.ndarray
    gains: np.ndarray  # 0 for a constant column
    with_gaps: np.ndarray  # the user's columns

    @property
    def source(self) -> np.ndarray:
        """Return the user's column of each scaled one."""
        return np.concatenate([self.numbers, self.with_gaps])

    @cached_property
    def zeros(self) -> np.ndarray:
        """Return the images of 0, which are subtracted."""
        return self._images(np.zeros(len(self.numbers)), slice(None))

    def transform(self, matrix: Matrix) -> Matrix:
        """Return the scaled columns of rows that were read, sparse if these are."""
        if not isinstance(matrix, np.ndarray):
            values, gaps = matrix[:, self.numbers], matrix[:, self.with_gaps]
            values.data = self._images(values.data, values.indices) - self.zeros[values.indices]
            gaps.data = np.isnan(gaps.data).astype(np.float64)
            return sparse.hstack([values, gaps], format="csr")
        scaled = np.empty((len(matrix), len(self.source)))
        for rows in gen_batches(len(matrix), 1 + BLOCK_CELLS // matrix.shape[1]):
            images = self._images(matrix[rows].take(self.numbers, axis=1), slice(None))
            scaled[rows, : len(self.numbers)] = images - self.zeros
            scaled[rows, len(self.numbers) :] = np.isnan(matrix[rows, self.with_gaps])
        return scaled

    def derivatives(self, block: np.ndarray) -> np.ndarray:
        """Return the derivative of each scaled number in its column; NaN at a gap."""
        distances = np.abs(self._distances(block[:, self.numbers], slice(None)))
        return self.gains / self.units / np.maximum(distances / STRAIGHT, 1)

    def inverse_transform(self, scaled: np.ndarray) -> np.ndarray:
        """Return the values of the `numbers`, given rows of scaled columns."""
        images = scaled[:, : len(self.numbers)] + self.zeros
        squashed = np.divide(images, self.gains, out=np.zeros_like(images), where=self.gains > 0)
        beyond = (np.abs(squashed) / STRAIGHT - 1).clip(0, np.log(FARTHEST))
        return self.medians + self.units * squashed.clip(-STRAIGHT, STRAIGHT) * np.exp(beyond)

    def _distances(self, values: np.ndarray, places: np.ndarray | slice) -> np.ndarray:
        with np.errstate(over="ignore"):
            return (values - self.medians[places]) / self.units[places]

    def _images(self, values: np.ndarray, places: np.ndarray | slice) -> np.ndarray:
        return self.gains[places] * _squash(self._distances(values, places))


def learn_scaling(matrix: Matrix, numbers: np.ndarray) -> tuple[Scaling, Matrix]:
    """Return the scaling of some columns, and the scaled matrix.

    Only the values off a column's median set its unit and its gain. So a column of measurements
    gets a variance of about 1, whereas a rare word or flag is not blown up to the same.
    """
    n_rows = matrix.shape[0]
    found = [(j, *_describe(values, n_rows)) for j, values in _nonzero_values(matrix, numbers)]
    columns, medians, units, shares, had_gaps = np.reshape(found, (-1, 5)).T.copy()
    columns = columns.astype(np.intp)
    plain = Scaling(columns, medians, units, np.ones(len(columns)), columns[had_gaps > 0])

    scaled = plain.transform(matrix)
    means, variances = (own[: len(columns)] for own in moments(scaled, np.ones(n_rows) / n_rows))
    about_median = variances + np.square(means + plain.zeros)
    gains = shares ** (0.5 - _RARITY_POWER) / np.sqrt(about_median + 1e-300)
    factors = np.append(gains, np.ones(len(plain.with_gaps)))
    if isinstance(scaled, np.ndarray):
        scaled *= factors
    else:
        scaled.data *= factors[scaled.indices]
    return replace(plain, gains=gains), scaled


def moments(scaled: Any, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns' means and variances, under weights that add up to 1."""
    means = weights @ scaled
    if isinstance(scaled, np.ndarray):
        squares = np.einsum("r,rc,rc->c", weights, scaled, scaled)  # without a copy
    else:
        squares = weights @ scaled.power(2)
    return means, (squares - np.square(means)).clip(0)


def _nonzero_values(matrix: Matrix, numbers: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each of these columns that is not all 0, and its other values."""
    if isinstance(matrix, np.ndarray):
        for j in np.intersect1d(numbers, np.flatnonzero(matrix.any(axis=0))):
            column = matrix[:, j].astype(np.float64)
            yield j, column[column != 0]
    else:
        by_column = matrix.tocsc().astype(np.float64)
        starts = by_column.indptr
        for j in numbers[np.diff(starts)[numbers] > 0]:
            yield j, by_column.data[starts[j] : starts[j + 1]]


def _describe(nonzero: np.ndarray, n_rows: int) -> tuple[float, float, float, bool]:
    """Return a column's median, its unit, the share of rows off the median, and if it has gaps."""
    values, n_zeros, median = nonzero[~np.isnan(nonzero)], n_rows - len(nonzero), 0.0
    has_gaps = len(values) < len(nonzero)
    if n_zeros < len(values):
        values = np.concatenate([values, np.zeros(n_zeros)])
        median = _lower_median(values)
        values = values[values != median]
    unit = 2 * _lower_median(np.abs(values / 2 - median / 2)) if len(values) else 0.0
    return median, unit or 1.0, len(values) / n_rows, has_gaps


def _lower_median(values: np.ndarray) -> float:
    middle = (len(values) - 1) // 2
    return float(np.partition(values, middle)[middle])


def _squash(distances: np.ndarray) -> np.ndarray:
    """Keep distances up to `STRAIGHT`, and continue logarithmically, in place. NaN becomes 0."""
    distances[np.isnan(distances)] = 0
    is_far = np.abs(distances) > STRAIGHT
    far = distances[is_far].clip(-FARTHEST, FARTHEST)
    distances[is_far] = np.sign(far) * STRAIGHT * (1 + np.log(np.abs(far) / STRAIGHT))
    return distances
