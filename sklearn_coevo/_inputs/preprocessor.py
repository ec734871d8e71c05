"""The whole way from the user's table to the features that networks work on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .encoding import Encoding, learn_encoding
from .rows import BLOCK_CELLS, DistinctRows
from .scaling import Scaling, learn_scaling
from .table import Columns

_SCALING_ROWS = 20_000
_SCALING_CELLS = 2**23


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Reads columns, encodes them as features and scales these."""

    columns: Columns
    encoding: Encoding
    scaling: Scaling

    def blocks(self, n_rows: int) -> Iterator[slice]:
        """Cut rows into blocks whose features take little memory."""
        size = max(64, BLOCK_CELLS // (4 * max(self.encoding.n_features, len(self.columns.levels))))
        return (slice(start, start + size) for start in range(0, n_rows, size))

    def transform(self, block: np.ndarray) -> np.ndarray:
        """Return the float64 features of rows that `columns` has read."""
        return self.scaling.transform(self.encoding.transform(block))

    def training_features(self, matrix: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """Return the float32 features of ``matrix[indices]``."""
        features = np.empty((len(indices), self.encoding.n_features), dtype=np.float32)
        for block in self.blocks(len(indices)):
            features[block] = self.transform(matrix[indices[block]])
        return features

    def inverse_transform(self, points: np.ndarray) -> np.ndarray:
        """Return points of feature space in the user's columns and units."""
        features = self.scaling.inverse_transform(points)
        return self.columns.restore(self.encoding.inverse_transform(features))


def learn_preprocessor(
    columns: Columns, matrix: np.ndarray, rows: DistinctRows, robust: bool
) -> Preprocessor:
    """Learn the encoding from all distinct rows, and the scaling from enough of them."""
    indices, weights = rows.indices, rows.weights
    encoding = learn_encoding(matrix, indices, weights, columns.levels)
    size = min(_SCALING_ROWS, max(1000, _SCALING_CELLS // max(1, encoding.n_features)))
    if len(indices) > size:
        # The rows are in canonical order, so a fixed seed gives one sample for any input order.
        sample = np.random.default_rng(0).choice(len(indices), size, replace=False)
        indices, weights = indices[sample], weights[sample]
    features = encoding.transform(matrix[indices])
    return Preprocessor(columns, encoding, learn_scaling(features.T, weights, robust))
