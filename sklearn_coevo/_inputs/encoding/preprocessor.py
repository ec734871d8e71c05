"""The whole way from the user's table to the features that networks work on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from ..reading.containers import Matrix, dense
from ..reading.table import BLOCK_CELLS, Columns
from ..wide.reduction import Reduction
from .encoders import Encoder, Levels, Numbers


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Reads columns and encodes them. The first encoder has the main feature of each number.

    A wide table is first made narrow by the `reduction`. Then `given` describes the user's columns,
    and everything else those of the narrow table.
    """

    columns: Columns
    encoders: list[Encoder]
    # One entry for each column:
    original: np.ndarray  # the first column that equals it, and alone has features
    typical: np.ndarray  # a median, or the code of the commonest level
    had_gaps: np.ndarray
    reduction: Reduction | None = None

    @property
    def numbers(self) -> Numbers:
        """Return the encoder of the numbers that neurons see."""
        assert isinstance(self.encoders[0], Numbers)
        return self.encoders[0]

    @cached_property
    def source(self) -> np.ndarray:
        """Return each feature's column."""
        places = np.concatenate([encoder.places for encoder in self.encoders])
        return np.concatenate([encoder.source for encoder in self.encoders])[places.argsort()]

    @cached_property
    def given(self) -> Columns:
        """Return how to read the user's columns."""
        return self.reduction.given_columns(self.columns) if self.reduction else self.columns

    def read_given(self, X: Any, estimator: Any = None) -> Matrix:
        """Return the user's table as a matrix of the `given` columns."""
        return self.given.read(X, estimator, keep_sparse=self.reduction is not None)

    def reduce(self, given: Matrix) -> np.ndarray:
        """Return such a matrix with our `columns`."""
        return self.reduction.reduce(given) if self.reduction else dense(given)

    def read(self, X: Any, estimator: Any = None) -> np.ndarray:
        """Return the user's table as a matrix of our `columns`."""
        return self.reduce(self.read_given(X, estimator))

    def blocks(self, n_rows: int) -> Iterator[slice]:
        """Cut rows into blocks whose features take little memory."""
        size = max(64, BLOCK_CELLS // (2 * max(len(self.source), len(self.typical))))
        return (slice(start, start + size) for start in range(0, n_rows, size))

    def transform(self, block: np.ndarray) -> np.ndarray:
        """Return the float64 features of rows that `columns` has read."""
        features = np.empty((len(self.source), len(block)))
        for encoder in self.encoders:
            features[encoder.places] = encoder.transform(block)
        return features.T

    def derivatives(self, block: np.ndarray) -> np.ndarray:
        """Return the derivative of each feature in its column."""
        derivatives = np.empty((len(self.source), len(block)))
        for encoder in self.encoders:
            derivatives[encoder.places] = encoder.derivatives(block)
        return derivatives.T

    def training_features(self, matrix: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """Return the float32 features of ``matrix[indices]``."""
        features = np.empty((len(indices), len(self.source)), dtype=np.float32)
        for block in self.blocks(len(indices)):
            features[block] = self.transform(matrix[indices[block]])
        return features

    def unknown(self, block: np.ndarray) -> np.ndarray:
        """Mark the cells that hold a new level, or a gap where training had none."""
        marks = np.isnan(block) & ~self.had_gaps
        for encoder in self.encoders:
            if isinstance(encoder, Levels):
                marks[:, encoder.source[0]] |= block[:, encoder.source[0]] < 0
        return marks

    def inverse_transform(self, points: np.ndarray) -> np.ndarray:
        """Return points of feature space as rows that were read: numbers and the nearest levels."""
        matrix, numbers = np.tile(self.typical, (len(points), 1)), self.numbers
        matrix[:, numbers.source] = numbers.decode(points.T[numbers.places]).T
        for encoder in self.encoders:
            if isinstance(encoder, Levels) and len(points):
                j, n_levels = encoder.source[0], encoder.table.shape[1] - 2
                known = encoder.table.T[: n_levels + self.had_gaps[j]]
                codes = pairwise_distances_argmin(points[:, encoder.places], known)
                matrix[:, j] = np.where(codes < n_levels, codes, np.nan)
        return matrix[:, self.original]
