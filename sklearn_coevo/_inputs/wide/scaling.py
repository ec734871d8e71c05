"""Puts many numeric columns on one scale. Zero stays zero, so a sparse matrix stays sparse."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from ..encoding.encoders import limits_of
from ..reading.containers import Matrix
from ..reading.table import BLOCK_CELLS
from .profile import Profile, profile

LINEAR_RANGE = 8.0  # so many units from its median, a value goes on as a logarithm
FARTHEST = 1e30  # in units; it keeps absurd values finite
_SLACK = 0.5  # of the ordinary values' range: so far past it a value still counts in full
_RARITY_POWER = 0.1  # a rare word or flag counts a little more than a common one, as in TF-IDF

type Places = np.ndarray | slice  # among the `numbers`, for each of some values


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each number becomes ``gain * squash((clipped value - median) / unit)``, less what 0 becomes.

    A gap or a stand-in counts as the median. Columns that had some also get an indicator, behind
    all numbers.
    """

    numbers: np.ndarray  # the user's columns, without those that were all 0
    medians: np.ndarray  # (n_numbers,), like the next two
    units: np.ndarray
    gains: np.ndarray  # 0 for a constant column
    limits: np.ndarray  # (2, n_numbers), to which values are clipped
    stand_ins: np.ndarray  # (2, n_numbers): values at or beyond these are gaps
    with_gaps: np.ndarray  # places among the `numbers`

    @property
    def source(self) -> np.ndarray:
        """Return the user's column of each scaled one."""
        return np.concatenate([self.numbers, self.numbers[self.with_gaps]])

    @cached_property
    def zero_offsets(self) -> np.ndarray:
        """Return what is subtracted from each scaled column, so that 0 stays 0."""
        return self._uncentred(np.zeros((1, len(self.numbers))))[0]

    def transform(self, matrix: Matrix) -> Matrix:
        """Return the scaled columns of rows that were read, sparse if these are."""
        if not isinstance(matrix, np.ndarray):
            values = matrix[:, self.numbers]
            gaps = values[:, self.with_gaps]
            values.data = self._squashed(values.data, values.indices)
            gaps.data = 1.0 * self._is_gap(gaps.data, self.with_gaps[gaps.indices])
            both = sparse.hstack([values, gaps], format="csr")
            both.data -= self.zero_offsets[both.indices]
            return both
        scaled = np.empty((len(matrix), len(self.source)))
        for rows in gen_batches(len(matrix), 1 + BLOCK_CELLS // matrix.shape[1]):
            values = matrix[rows].take(self.numbers, axis=1)
            scaled[rows] = self._uncentred(values) - self.zero_offsets
        return scaled

    def derivatives(self, block: np.ndarray) -> np.ndarray:
        """Return the derivative of each scaled number in its column."""
        values, (low, high) = block[:, self.numbers], self.limits
        stretch = np.maximum(np.abs(self._distances(values, slice(None))) / LINEAR_RANGE, 1)
        moves = (low <= values) & (values <= high) & ~self._is_gap(values, slice(None))
        return self.gains / self.units / stretch * moves

    def inverse_transform(self, scaled: np.ndarray) -> np.ndarray:
        """Return the values of the `numbers`, given rows of scaled columns."""
        uncentred = (scaled + self.zero_offsets)[:, : len(self.numbers)]
        squashed = uncentred / np.where(self.gains > 0, self.gains, np.inf)
        beyond = (np.abs(squashed) / LINEAR_RANGE - 1).clip(0, np.log(FARTHEST))
        distances = squashed.clip(-LINEAR_RANGE, LINEAR_RANGE) * np.exp(beyond)
        return self.medians + self.units * distances

    def _uncentred(self, values: np.ndarray) -> np.ndarray:
        """Return the scaled columns of dense `numbers`, before the offsets are subtracted."""
        indicators = self._is_gap(values[:, self.with_gaps], self.with_gaps)
        return np.hstack([self._squashed(values, slice(None)), indicators])

    def _is_gap(self, values: np.ndarray, places: Places) -> np.ndarray:
        low, high = self.stand_ins[:, places]
        return ~((low < values) & (values < high))

    def _distances(self, values: np.ndarray, places: Places) -> np.ndarray:
        with np.errstate(over="ignore"):
            clipped = values.clip(*self.limits[:, places])
            distances = (clipped - self.medians[places]) / self.units[places]
        distances[self._is_gap(values, places)] = 0
        return distances

    def _squashed(self, values: np.ndarray, places: Places) -> np.ndarray:
        distances = self._distances(values, places)
        is_far = np.abs(distances) > LINEAR_RANGE
        far = distances[is_far].clip(-FARTHEST, FARTHEST)
        distances[is_far] = np.sign(far) * LINEAR_RANGE * (1 + np.log(np.abs(far) / LINEAR_RANGE))
        return self.gains[places] * distances


def learn_scaling(matrix: Matrix, numbers: np.ndarray) -> tuple[Scaling, Matrix]:
    """Return the scaling of some columns, and the scaled matrix.

    Only the values off a column's median set its unit and its gain. So a column of measurements
    gets a variance of about 1, whereas a rare word or flag is not blown up to the same.
    """
    n_rows = matrix.shape[0]
    by_column = dict(_profiles(matrix, numbers))
    n_numbers = len(by_column)
    table = np.reshape(list(by_column.values()), (n_numbers, len(Profile._fields)))
    found = dict(zip(Profile._fields, table.T.copy(), strict=True))
    plain = Scaling(
        numbers=np.array(list(by_column), np.intp),
        medians=found["median"],
        units=found["unit"],
        gains=np.ones(n_numbers),
        limits=limits_of(found["low"], found["high"], _SLACK),
        stand_ins=np.array([found["low_stand_in"], found["high_stand_in"]]),
        with_gaps=np.flatnonzero(found["has_gaps"]),
    )
    scaled = plain.transform(matrix)
    means, variances = moments(scaled, np.ones(n_rows) / n_rows)
    about_median = (variances + np.square(means + plain.zero_offsets))[:n_numbers]
    gains = found["share"] ** (0.5 - _RARITY_POWER) / np.sqrt(about_median + 1e-300)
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


def _profiles(matrix: Matrix, numbers: np.ndarray) -> Iterator[tuple[int, Profile]]:
    """Yield each of these columns that is not all 0, and its profile. Flags and words share few."""
    known: dict[bytes, Profile] = {}
    for j, values in _nonzero_values(matrix, numbers):
        digest = hashlib.sha256(values).digest()
        if digest not in known:
            known[digest] = profile(values, matrix.shape[0])
        yield j, known[digest]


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
