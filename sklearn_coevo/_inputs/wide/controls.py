"""Takes out of a target what would hide the many small effects of a wide table's numbers.

Such are the effects of the columns that stay apart, and the bend in that of a leading one. The
neurons learn these from the columns themselves. `weights` add up to 1 throughout.
"""

import numpy as np
from scipy.special import chdtri

_KNOTS = np.array([0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95])  # as quantiles
_LEAST_VARIANCE = 1e-9  # of a direction among the controls, relative to their total


def explained_by(
    controls: np.ndarray, targets: np.ndarray, weights: np.ndarray, chance: float = 0.5
) -> np.ndarray:
    """Return the centred least-squares fit of `targets` (n_rows, n_targets), shrunk towards 0.

    As in the James-Stein estimator, a fit loses the share of its sum of squares that noise alone
    would exceed with the probability `chance`.
    """
    centred, targets = controls - weights @ controls, targets - weights @ targets
    weighted = weights[:, None] * centred
    variances, directions = np.linalg.eigh(centred.T @ weighted)
    is_real = variances > _LEAST_VARIANCE * np.sum(weights @ np.square(controls))
    if not is_real.any():
        return np.zeros_like(targets)
    whitening = directions[:, is_real] / np.sqrt(variances[is_real])
    coef = whitening.T @ (weighted.T @ targets)
    gains, n_free = np.square(coef).sum(axis=0), len(coef)
    n_spare = max(1 / (weights @ weights) - 1 - n_free, 1)
    by_chance = chdtri(n_free, chance) * (weights @ np.square(targets) - gains).clip(0) / n_spare
    shrinkage = (1 - by_chance / (gains + 1e-300)).clip(0)
    return centred @ (whitening @ (coef * shrinkage))


def bends(column: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return a basis (n_rows, n_knots) of broken lines in a column, less their straight part."""
    distinct = np.unique(column)
    knots = distinct[(_KNOTS * len(distinct)).astype(np.intp)]
    knots = knots[(distinct[0] < knots) & (knots < distinct[-1])]
    hinges, line = (column[:, None] - knots).clip(0), column - weights @ column
    slopes = (weights * line) @ hinges / (weights @ np.square(line) + 1e-300)
    return hinges - np.outer(line, slopes)
