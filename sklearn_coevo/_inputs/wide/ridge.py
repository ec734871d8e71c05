"""Ridge regression on all columns, in which no row's score has seen that row's own target."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..reading.containers import Matrix

N_PARTS = 4  # of the cross-validation within each set of training rows
# A set is fitted once without each part, and last as a whole.
_WHOLE_FIT, _N_FITS = N_PARTS, N_PARTS + 1
_PENALTIES = np.geomspace(1e-7, 1e2, 14)  # times the columns' total variance, over the rows
_MOST_STEPS = 150
_NOTICEABLE_GAIN = 0.001  # as a share of the error
# The search ends at the step of the last such gain times the factor, plus the steps.
_PATIENCE_FACTOR, _PATIENCE_STEPS = 1.6, 3
_VARIANCE_POWER = 0.8  # an adaptive prior lies between a column's correlation and its slope
_TINY = 1e-30  # keeps ratios finite if a target or a column is constant


class Scores(NamedTuple):
    """One target's regressions on several sets of training rows. Scores have a mean of about 0."""

    # (n_rows, n_sets): a row of a set has the score of the fit without its part, and any other row
    # that of the fit to the whole set.
    values: np.ndarray
    coef: np.ndarray  # (n_columns,): of the fit to the whole last set, for centred columns


class _Path(NamedTuple):
    """`Scores` for every penalty, after some steps."""

    values: np.ndarray  # (n_sets, n_penalties, n_rows), in float32
    coef: np.ndarray  # (n_penalties, n_columns)


class _LanczosStep(NamedTuple):
    """A further basis vector, and a further row of the tridiagonal matrix, for each fit."""

    coef: np.ndarray  # (n_columns, n_fits): the vector, as coefficients of the columns
    outputs: np.ndarray  # (n_rows, n_fits): what these give on the rows
    diagonal: np.ndarray  # (n_fits,), like the next
    off_diagonal: np.ndarray


class CrossRidge:
    """Fits several sets of rows side by side, each also without each of its parts.

    `weights` has the shape (n_rows, n_sets), and is 0 outside a set. `parts` has a number below
    `N_PARTS` for each row. A set makes every choice on its own parts, so its scores do not depend
    on the targets outside it.
    """

    def __init__(
        self, scaled: Matrix, variances: np.ndarray, weights: np.ndarray, parts: np.ndarray
    ) -> None:
        n_rows, n_sets = weights.shape
        self._scaled, self._variances = scaled, variances[:, None]
        self._weights = weights / weights.sum(axis=0)
        self._penalties = _PENALTIES[:, None] * variances.sum() / n_rows

        is_in_fit = parts[:, None] != np.arange(_N_FITS)  # no part has the whole fit's number
        by_fit = (weights[:, :, None] * is_in_fit[:, None]).reshape(n_rows, -1)
        self._fit_weights = by_fit / by_fit.sum(axis=0).clip(_TINY)  # (n_rows, n_sets * _N_FITS)
        within_set = np.where(weights > 0, parts[:, None], _WHOLE_FIT)
        self._scoring_fits = within_set + _N_FITS * np.arange(n_sets)  # (n_rows, n_sets)

    def fit(self, targets: np.ndarray, deadline: float) -> Scores:
        """Return standardised scores, from the best blend of a plain and an adaptive ridge.

        The plain one suits a target that all columns move a little. The adaptive one penalises a
        column the less the more it follows the target, and so finds a few markers among thousands.
        Each set has its own column of `targets`.
        """
        by_fit = targets.repeat(_N_FITS, axis=1)
        by_fit -= np.einsum("rf,rf->f", by_fit, self._fit_weights)
        targets = by_fit[:, _WHOLE_FIT::_N_FITS]
        covariances = self._scaled.T @ (self._fit_weights * by_fit)  # (n_columns, n_fits)
        plain, n_steps = self._best(self._paths(covariances, np.ones((1, 1))), targets, deadline)
        # The adaptive ridge gets no more steps than the plain one took. It would need more only
        # if many columns matter, and then it has little to add.
        paths = self._paths(covariances, self._adaptive_priors(covariances))
        adaptive, _ = self._best(paths, targets, deadline, n_steps)

        change = adaptive.values - plain.values
        blend = self._mean(change * (targets - plain.values)) / (self._mean(change**2) + _TINY)
        blend = blend.clip(0, 1)
        values = plain.values + blend * change
        coef = plain.coef + blend[-1] * (adaptive.coef - plain.coef)
        deviations = np.sqrt(self._mean(np.square(values)) + _TINY)
        return Scores(values / deviations, coef / deviations[-1])

    def _adaptive_priors(self, covariances: np.ndarray) -> np.ndarray:
        """Return the coefficients' prior deviations, with the plain ridge's total variance."""
        variances = self._variances
        priors = np.abs(covariances) / (variances + 1e-9) ** _VARIANCE_POWER
        return priors * np.sqrt(variances.sum() / (variances.T @ np.square(priors) + _TINY))

    def _mean(self, values: np.ndarray) -> np.ndarray:
        """Return each set's weighted mean of values (n_rows, n_sets)."""
        return np.einsum("rs,rs->s", values, self._weights)

    def _best(
        self,
        paths: Iterator[_Path],
        targets: np.ndarray,
        deadline: float,
        most_steps: np.ndarray | float = np.inf,
    ) -> tuple[Scores, np.ndarray]:
        """Return each set's scores of least error over penalties and steps, and its last step."""
        n_sets = targets.shape[1]
        values, coef = np.zeros(targets.shape), np.zeros(self._scaled.shape[1])
        least_errors, last_steps = np.full(n_sets, np.inf), np.zeros(n_sets)
        targets32, weights32 = np.array([targets.T, self._weights.T], np.float32)
        for step, path in enumerate(paths):
            for k in np.flatnonzero(step <= last_steps):  # the sets that still search
                errors = np.square(path.values[k] - targets32[k]) @ weights32[k]
                best = errors.argmin()
                if errors[best] < (1 - _NOTICEABLE_GAIN) * least_errors[k]:
                    last_steps[k] = _PATIENCE_FACTOR * step + _PATIENCE_STEPS
                if errors[best] < least_errors[k]:
                    least_errors[k], values[:, k] = errors[best], path.values[k, best]
                    if k == n_sets - 1:
                        coef = path.coef[best]
            last_steps = np.minimum(last_steps, most_steps)
            if step + 1 > last_steps.max() or time.time() > deadline:
                break
        return Scores(values, coef), last_steps

    def _paths(self, covariances: np.ndarray, priors: np.ndarray) -> Iterator[_Path]:
        """Yield the solutions after each step. The values are overwritten by the next one.

        These are conjugate gradients in their Lanczos form (Saad 2003, D-Lanczos): each step adds a
        row to the LDL factors of a tridiagonal matrix. The penalty only shifts that matrix, so all
        penalties share the products with the columns.
        """
        pivots, residuals = np.full(self._penalties.shape, np.inf), np.zeros(())
        n_rows, n_sets = self._weights.shape
        directions, values = np.zeros((2, n_sets, len(self._penalties), n_rows), np.float32)
        coef_directions = coef = np.zeros(())
        for number, step in enumerate(self._lanczos(covariances, priors)):
            ratios = step.off_diagonal / pivots  # (n_penalties, n_fits), like the next three
            pivots = step.diagonal + self._penalties - ratios * step.off_diagonal
            residuals = -ratios * residuals if number else step.off_diagonal
            lengths = residuals / pivots
            # Every fit of a set is centred on the whole set. A fit's own mean target, which falls
            # as that of its left-out part rises, stays out of the scores.
            means = self._weights.T @ step.outputs
            for k, fits in enumerate(self._scoring_fits.T):
                directions[k] *= np.float32(-ratios).take(fits, axis=1)
                directions[k] += np.float32(step.outputs[np.arange(n_rows), fits] - means[k, fits])
                values[k] += np.float32(lengths).take(fits, axis=1) * directions[k]
            coef_directions = step.coef[:, -1] - ratios[:, -1:] * coef_directions
            coef = coef + lengths[:, -1:] * coef_directions
            yield _Path(values, coef)

    def _lanczos(self, covariances: np.ndarray, priors: np.ndarray) -> Iterator[_LanczosStep]:
        """Tridiagonalise each fit's covariance matrix of the columns times their `priors`."""
        vectors, earlier = priors * covariances, np.zeros(())
        for _ in range(_MOST_STEPS):
            off_diagonal = np.sqrt(np.einsum("cf,cf->f", vectors, vectors))
            vectors /= off_diagonal + _TINY
            coef = priors * vectors
            outputs = self._scaled @ coef
            centred = outputs - np.einsum("rf,rf->f", self._fit_weights, outputs)
            weighted = self._fit_weights * centred
            diagonal = np.einsum("rf,rf->f", weighted, centred)
            yield _LanczosStep(coef, outputs, diagonal, off_diagonal)
            products = priors * (self._scaled.T @ weighted)
            vectors, earlier = products - diagonal * vectors - off_diagonal * earlier, vectors
