"""The distinct rows of a training set in a canonical order."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from .reading.table import BLOCK_CELLS

_WEIGHT_BITS = 32


class DistinctRows(NamedTuple):
    """The distinct (X, y) rows of positive weight, in lexicographic order."""

    indices: np.ndarray  # into X and y
    inputs: np.ndarray  # 0, 1, 2, ... ascending, shared by rows with equal X
    copies: np.ndarray  # how often each was given
    given_weights: np.ndarray  # of all the copies, row after row

    def weights(self, n_parts: np.ndarray) -> np.ndarray:
        """Deal each row's copies into so many parts, and return the parts' shares of the weight.

        Copies that weigh (1, 2, 4) give (1 + 4, 2) in two parts. A row that was given once is cut
        instead: a weight of 6 gives (2, 2, 2) in three parts.
        """
        cuts = np.maximum(n_parts // self.copies, 1)
        pieces = (self.given_weights / cuts.repeat(self.copies)).repeat(cuts.repeat(self.copies))
        n_pieces = cuts * self.copies
        row = np.arange(len(n_pieces)).repeat(n_pieces)
        turn = np.arange(len(row)) - (n_pieces.cumsum() - n_pieces)[row]
        part = (n_parts.cumsum() - n_parts)[row] + turn % n_parts[row]
        return _normalise(np.bincount(part, pieces / pieces.max()))


def distinct_rows(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> DistinctRows:
    """Drop rows of zero weight, sort the others, and find their copies.

    ``X`` and ``y`` are 2-d, and NaN equals NaN. The result depends neither on the order of
    the rows, nor on an increasing map of any column.
    """
    order = np.flatnonzero(weights)
    starts = np.zeros(len(order), dtype=bool)
    starts[0] = True
    _sort_ties(X, order, starts)
    inputs = np.cumsum(starts) - 1
    _sort_ties(y, order, starts)
    first = np.flatnonzero(starts)
    # A floating-point sum depends on the order of its terms, so fix that too.
    _sort_ties(weights[:, None], order, starts)
    copies = np.diff(first, append=len(order))
    return DistinctRows(order[first], inputs[first], copies, weights[order])


def target_numbers(y: np.ndarray) -> np.ndarray:
    """Return numbers from 0, in the targets' order, that rows with equal targets share."""
    # One sum with irrational factors stands for a row, and is much faster to sort.
    factors = 1 / (2 + np.arange(y.shape[1])) ** math.e
    return np.unique((y * factors).sum(axis=1), return_inverse=True)[1]


def _normalise(weights: np.ndarray) -> np.ndarray:
    """Scale to a sum of 1, without the last bits, in which rescaled weights would differ."""
    mantissa, exponent = np.frexp(weights / weights.max())
    rounded = np.ldexp(np.rint(mantissa * 2.0**_WEIGHT_BITS), exponent - _WEIGHT_BITS)
    return np.maximum(rounded / rounded.sum(), np.finfo(np.float64).tiny)


def _sort_ties(matrix: np.ndarray, order: np.ndarray, starts: np.ndarray) -> None:
    """Sort each run of tied rows in ``order`` by ``matrix`` and split it, in place.

    ``starts`` marks where runs begin. Only rows that are still tied are read, and the ranks
    of several columns are packed into one integer, so that discrete data needs few sorts.
    """
    tied = _in_runs(np.arange(len(order)), starts)
    column = 0
    while len(tied) and column < matrix.shape[1]:
        is_first_pass = column == 0
        rows = order[tied]
        key = np.cumsum(starts[tied]) - 1
        span = int(key[-1]) + 1
        while column < matrix.shape[1] and span * len(rows) < 2**63:
            ranks, n_values = _ranks(matrix[:, column][rows])
            key *= n_values
            key += ranks
            span *= n_values
            column += 1
            if 4 * n_values > len(rows):
                break
        by_key = np.argsort(key)
        order[tied] = rows[by_key]
        starts[tied[1:]] = np.diff(key[by_key]) != 0
        tied = _in_runs(tied, starts)
        if is_first_pass and len(tied) and column < matrix.shape[1]:
            tied = _without_duplicates(matrix, order, tied, starts)


def _ranks(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Return each value's place among the distinct values (NaN last), and their number."""
    ordered = np.sort(values)
    is_new = np.ones(len(values), dtype=bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]) & (ordered[:-1] == ordered[:-1])
    distinct = ordered[is_new]
    if len(distinct) <= 1024:
        return np.searchsorted(distinct, values), len(distinct)
    ranks = np.empty(len(values), dtype=np.intp)
    ranks[np.argsort(values)] = np.cumsum(is_new) - 1
    return ranks, len(distinct)


def _in_runs(positions: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Keep the positions whose run has more than one row."""
    continues = ~starts[positions]
    continues[:-1] |= continues[1:]
    return positions[continues]


def _without_duplicates(
    matrix: np.ndarray, order: np.ndarray, tied: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """Drop the runs whose rows are all equal, which no further column could split."""
    runs = np.cumsum(starts[tied]) - 1
    can_split = np.zeros(runs[-1] + 1, dtype=bool)
    followers = np.flatnonzero(~starts[tied])
    for block in gen_batches(len(followers), max(1, BLOCK_CELLS // matrix.shape[1])):
        positions = tied[followers[block]]
        row, previous = matrix[order[positions]], matrix[order[positions - 1]]
        differs = (row != previous) & ((row == row) | (previous == previous))
        can_split[runs[followers[block]][differs.any(axis=1)]] = True
    return tied[can_split[runs]]
