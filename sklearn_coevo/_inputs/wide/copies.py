"""Finds the equal rows of a matrix that may be sparse, in time linear in its stored values."""

import numpy as np
from sklearn.utils import gen_batches

from ..reading.containers import Matrix
from ..reading.table import BLOCK_CELLS


def hash_rows(matrix: Matrix) -> np.ndarray:
    """Return 64 bits for each row, which do not depend on how the matrix is stored."""
    odd: np.ndarray = np.random.default_rng(0).integers(0, 2**64, matrix.shape[1], np.uint64) | 1
    if isinstance(matrix, np.ndarray):
        blocks = gen_batches(len(matrix), 1 + BLOCK_CELLS // matrix.shape[1])
        return np.concatenate([_scrambled(matrix[rows]) @ odd for rows in blocks])
    totals = (_scrambled(matrix.data) * odd[matrix.indices]).cumsum()
    return np.diff(np.insert(totals, 0, 0)[matrix.indptr])


def _scrambled(values: np.ndarray) -> np.ndarray:
    """Spread each float's bits over all 64. Both zeros give 0, and all gaps the same."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).astype(np.float64).view(np.uint64)
    bits = (bits ^ bits >> 32) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ bits >> 32
