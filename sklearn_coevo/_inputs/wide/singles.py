"""Chooses the single columns that matter, by forward selection among simple terms in them."""

from typing import Any

import numpy as np
from scipy.special import chdtrc

from ..._rbf.least_squares import forward_steps
from ..reading.containers import Matrix, dense
from .scaling import moments

_CANDIDATES = 192  # the columns that follow the target most on their own
_PAIRS = 16  # the products of two candidates that do so
_FALSE_TERMS = 0.5  # so many are expected to pass as significant by chance
_LARGEST = 3.0  # in deviations; factors of a product stop there, or outliers would decide


def choose_singles(
    scaled: Matrix, signals: np.ndarray, weights: np.ndarray, fewest: int, most: int
) -> np.ndarray:
    """Return the places of the significant columns, or of the `fewest` best; the best come first.

    A column counts through a line, its square, or its product with another. `signals` stand for
    the target, in the shape (n_rows, n_signals).
    """
    weights = weights / weights.sum()
    roots, n_rows = np.sqrt(weights)[:, None], 1 / (weights @ weights)
    signals = roots * (signals - weights @ signals)
    candidates = _candidates(scaled, roots * signals, weights)
    # Single precision is enough to rank terms, and twice as fast.
    columns = _standardised(dense(scaled[:, candidates]), weights).astype(np.float32)
    terms, factors = _terms(
        columns, (roots * signals).astype(np.float32), weights.astype(np.float32)
    )
    terms *= roots
    gram = terms.T @ terms + np.eye(len(factors)) / n_rows

    chosen: dict[int, None] = {}  # in order
    left, n_signals, is_significant = np.square(signals).sum(), signals.shape[1], True
    steps = forward_steps(gram, terms.T @ signals, gram.diagonal(), min(2 * most, len(gram)))
    for n_terms, step in enumerate(steps, 1):
        gain, (first, second) = step.explained @ step.explained, factors[step.neuron]
        left -= gain
        # A chi-squared test, with Bonferroni's correction for all terms of this kind
        statistic = n_signals * gain * max(n_rows - 1 - n_terms, 0) / max(left, 1e-30)
        n_tried = scaled.shape[1] if first == second else len(candidates) ** 2
        is_significant &= chdtrc(n_signals, statistic) * n_tried < _FALSE_TERMS
        if len(chosen) >= (most if is_significant else fewest):
            break
        chosen |= dict.fromkeys([first, second])
    return candidates[list(chosen)[:most]]


def _candidates(scaled: Any, weighted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the columns that correlate most with the signals, as they are or squared.

    The square is that of the distance from the mean. It is expanded into powers of the values, so
    that a sparse matrix stays sparse.
    """
    means, variances = moments(scaled, weights)
    squares = scaled * scaled
    cubed, fourth = weights @ (squares * scaled), weights @ (squares * squares)
    kurtotic = fourth - 4 * means * cubed + 6 * means**2 * variances + 3 * means**4
    of_squares = (kurtotic - variances**2).clip(0) + 0.01 * variances**2  # an even flag has none

    by_line = weighted.T @ scaled
    by_square = weighted.T @ squares - 2 * means * by_line
    strengths = np.maximum(
        np.square(by_line).sum(axis=0) / (variances + 1e-9),
        np.square(by_square).sum(axis=0) / (of_squares + 1e-9),
    )
    return np.argsort(-strengths, kind="stable")[:_CANDIDATES]


def _terms(
    lines: np.ndarray, weighted: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return terms (n_rows, n_terms) in standardised columns, and the two columns in each."""
    bounded = lines.clip(-_LARGEST, _LARGEST)
    strengths = np.sum([np.square(bounded.T @ (bounded * own[:, None])) for own in weighted.T], 0)
    pairs = np.array(np.triu_indices(len(strengths), 1))
    pairs = pairs[:, np.argsort(-strengths[pairs[0], pairs[1]])[:_PAIRS]]
    products = np.hstack([np.square(bounded), bounded[:, pairs[0]] * bounded[:, pairs[1]]])
    alone = np.tile(np.arange(len(strengths)), (2, 1))
    return np.hstack([lines, _standardised(products, weights)]), np.hstack([alone, alone, pairs]).T


def _standardised(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = columns - weights @ columns
    return centred / np.sqrt(weights @ np.square(centred) + 1e-9)
