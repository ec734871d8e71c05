"""Which levels of a categorical column are worth a feature."""

import numpy as np

from .rows import DistinctRows, distinct_rows

MAX_LEVELS = 64
ENOUGH_ROWS = 5
_ENOUGH_SHARE = 0.005
_LOOKUP_LEVELS = 32


def tally(codes: np.ndarray, weights: np.ndarray, n_levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and the weight of each level, then of unknown levels, then of gaps."""
    bins = np.where(codes >= 0, codes, n_levels + np.isnan(codes)).astype(np.intp)
    return np.bincount(bins, minlength=n_levels + 2), np.bincount(bins, weights, n_levels + 2)


def is_coarse(matrix: np.ndarray, numeric: list[int], rows: DistinctRows) -> bool:
    """Tell whether categories are needed to tell the rows apart.

    In such a table many observations merge into one distinct row, so a level that is on one
    distinct row need not be rare.
    """
    if rows.weights.max() < _ENOUGH_SHARE / 2:
        return False  # no single row could make a level common anyway
    numbers = matrix[np.ix_(rows.indices, np.array(numeric, dtype=np.intp))]
    by_numbers = distinct_rows(numbers, numbers[:, :0], rows.weights)
    return 2 * len(by_numbers.indices) <= len(rows.indices)


def common_levels(
    codes: np.ndarray, weights: np.ndarray, n_levels: int, coarse: bool
) -> np.ndarray:
    """Return the ascending codes of the levels to keep, given those of the distinct rows."""
    counts, shares = (totals[:n_levels] for totals in tally(codes, weights, n_levels))
    # Rounded, so that equal shares are equal however they were summed.
    shares = shares.round(9)
    n_seen = np.count_nonzero(counts)
    is_identifier = n_seen > 0.9 * counts.sum() and n_seen > _LOOKUP_LEVELS
    fewest_rows = 1 if coarse and not is_identifier else 2
    is_common = (counts >= ENOUGH_ROWS) | ((counts >= fewest_rows) & (shares >= _ENOUGH_SHARE))
    common = np.flatnonzero(is_common)
    return np.sort(common[np.argsort(-shares[common], kind="stable")[:MAX_LEVELS]])
