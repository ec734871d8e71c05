"""Chooses the single columns that matter, by forward selection among simple terms in them."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from ..._rbf.least_squares import forward_steps
from ..encoding.effects import signals_of
from ..reading.containers import Matrix, dense
from .controls import bends, explained_by
from .scaling import moments

_MOST_ROWS = 8192  # that rank and select the columns
_LEADERS = 3  # the columns that follow the target most on their own, and may hide the others
_CANDIDATES = 192  # those that follow it most, with or without the leaders' effects
_PAIRS = 16  # the products of two candidates that do so
_FALSE_TERMS = 0.5  # so many are expected to pass as significant by chance
_LARGEST = 3.0  # in deviations; factors of a product stop there, or outliers would decide
# The square of a flag that is 1 in half of the rows is constant, so its variance needs a floor.
_LEAST_SQUARE_VARIANCE = 0.01  # times the squared variance of the column
_TINY = 1e-9  # a variance below this is that of a constant column


class Singles(NamedTuple):
    """What one set of training rows has found."""

    places: np.ndarray  # among the scaled columns, the most needed first
    targets: np.ndarray  # (n_rows, n_targets), without the bends in the leaders' effects


def choose_singles(
    scaled: Matrix,
    rows: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    fewest: int,
    most: int,
) -> Singles:
    """Choose up to `most` significant columns, and further ones if there are not `fewest`.

    `targets` (n_rows, n_targets) and `weights` belong to the `rows` of the matrix.
    """
    if not scaled.shape[1]:
        return Singles(np.empty(0, np.intp), targets)
    some = np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS]
    sample = _Sample(scaled[rows[some]], weights[some] / weights[some].sum())
    strengths = sample.strengths(targets[some])
    leaders = np.argsort(-strengths, kind="stable")[:_LEADERS]

    columns, curved = dense(scaled[:, leaders])[rows], []
    chance = _FALSE_TERMS / scaled.shape[1] / targets.shape[1]
    for j, column in zip(leaders, columns.T, strict=True):
        bend = explained_by(bends(column, weights), targets, weights, chance)
        targets = targets - bend
        if bend.any():
            curved.append(j)
    rest = targets - explained_by(columns, targets, weights)
    strengths = np.maximum(strengths, sample.strengths(rest[some]))
    candidates = np.argsort(-strengths, kind="stable")[:_CANDIDATES]

    chosen = dict.fromkeys([*curved, *sample.select(candidates, targets[some], fewest, most)])
    return Singles(np.array(list(chosen), np.intp)[:most], targets)


class _Sample:
    """Some rows of the scaled columns, with weights that add up to 1."""

    def __init__(self, scaled: Any, weights: np.ndarray) -> None:
        self._scaled, self._squares, self._weights = scaled, scaled * scaled, weights
        self._means, self._variances = means, variances = moments(scaled, weights)
        # A centred square is expanded into powers of the values, so that sparse stays sparse.
        cubes, fourths = (weights @ (self._squares * own) for own in (scaled, self._squares))
        central_fourths = fourths - 4 * means * cubes + 6 * means**2 * variances + 3 * means**4
        self._square_variances = (central_fourths - variances**2).clip(0)
        self._square_variances += _LEAST_SQUARE_VARIANCE * variances**2

    def strengths(self, targets: np.ndarray) -> np.ndarray:
        """Return each column's squared correlation with the targets, as it is or squared."""
        weighted = self._weights[:, None] * self._signals(targets)
        by_line = weighted.T @ self._scaled
        by_square = weighted.T @ self._squares - 2 * self._means * by_line
        return np.maximum(
            np.square(by_line).sum(axis=0) / (self._variances + _TINY),
            np.square(by_square).sum(axis=0) / (self._square_variances + _TINY),
        )

    def select(
        self, candidates: np.ndarray, targets: np.ndarray, fewest: int, most: int
    ) -> np.ndarray:
        """Return the best candidates in order. Each counts as a line, a square or in a product."""
        weights, signals = self._weights, self._signals(targets)
        roots, n_effective = np.sqrt(weights)[:, None], 1 / (weights @ weights)
        lines = _standardised(dense(self._scaled[:, candidates]), weights)
        # Float32 is enough to rank terms, and twice as fast.
        terms, factors = _terms(*(own.astype(np.float32) for own in (lines, signals, weights)))
        terms *= roots
        gram = terms.T @ terms + np.eye(len(factors)) / n_effective
        cross = terms.T @ (roots * signals).astype(np.float32)
        steps = forward_steps(gram, cross, gram.diagonal(), min(2 * most, len(gram)))

        chosen: dict[int, None] = {}  # in order
        unexplained, n_signals = np.square(roots * signals).sum(), signals.shape[1]
        is_significant = True
        for n_terms, (term, _, explained) in enumerate(steps, 1):
            gain, (first, second) = explained @ explained, factors[term]
            unexplained -= gain
            # A chi-squared test, with Bonferroni's correction for all terms of this kind
            n_spare = max(n_effective - 1 - n_terms, 0)
            statistic = n_signals * gain * n_spare / max(unexplained, _TINY)
            n_tried = self._scaled.shape[1] if first == second else len(candidates) ** 2
            is_significant &= chdtrc(n_signals, statistic) * n_tried < _FALSE_TERMS
            if len(chosen) >= (most if is_significant else fewest):
                break
            chosen |= dict.fromkeys([first, second])
        return candidates[list(chosen)]

    def _signals(self, targets: np.ndarray) -> np.ndarray:
        """Return a few standardised columns that stand for the targets."""
        signals = signals_of(targets, np.random.default_rng(0)).astype(np.float64)
        return signals - self._weights @ signals


def _terms(
    lines: np.ndarray, signals: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return terms (n_rows, n_terms) in standardised columns, and the two columns in each."""
    bounded = lines.clip(-_LARGEST, _LARGEST)
    by_signal = [bounded.T @ (bounded * (weights * own)[:, None]) for own in signals.T]
    strengths = np.square(by_signal).sum(axis=0)
    pairs = np.array(np.triu_indices(len(strengths), 1))
    pairs = pairs[:, np.argsort(-strengths[pairs[0], pairs[1]])[:_PAIRS]]
    products = np.hstack([np.square(bounded), bounded[:, pairs[0]] * bounded[:, pairs[1]]])
    alone = np.tile(np.arange(len(strengths)), (2, 1))
    return np.hstack([lines, _standardised(products, weights)]), np.hstack([alone, alone, pairs]).T


def _standardised(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = columns - weights @ columns
    return centred / np.sqrt(weights @ np.square(centred) + _TINY)
