"""Ridge regression on all columns, in which no row's score has seen that row's own target."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..reading.containers import Matrix

_N_PARTS = 4  # of the cross-validation within each set of training rows
_N_FITS = _N_PARTS + 1  # a set is fitted without each part, and last as a whole
_PENALTIES = np.geomspace(1e-7, 1e2, 14)  # times the columns' total variance, over the rows
_MOST_STEPS = 150
_NOTICEABLE_GAIN = 0.001  # as a share of the error
_PATIENCE = (1.6, 3)  # the search ends at the step of the last such gain times one, plus the other
_VARIANCE_POWER = 0.8  # an adaptive prior lies between a column's correlation and its slope


class Scores(NamedTuple):
    """One target's regressions on several sets of training rows. Scores have a mean of about 0."""

    # (n_rows, n_sets): a row of a set has the score of the fit without its part, and any other row
    # that of the fit to the whole set.
    values: np.ndarray
    coef: np.ndarray  # (n_columns,): of the fit to the whole last set, for centred columns


class CrossRidge:
    """Fits several sets of rows side by side, each also without each of its parts.

    `weights` has the shape (n_rows, n_sets), and is 0 outside a set. A set makes every choice on
    its own parts, so its scores do not depend on the targets outside it.
    """

    def __init__(
        self, scaled: Matrix, variances: np.ndarray, weights: np.ndarray, split_groups: np.ndarray
    ) -> None:
        n_rows, n_sets = weights.shape
        self._scaled, self._variances = scaled, variances[:, None]
        self._weights = weights / weights.sum(axis=0)
        self._penalties = _PENALTIES[:, None] * variances.sum() / n_rows

        shuffled = np.random.default_rng(0).permutation(split_groups.max() + 1)
        parts = shuffled[split_groups, None] % _N_PARTS
        by_fit = (weights[:, :, None] * (parts != np.arange(_N_FITS))[:, None]).reshape(n_rows, -1)
        self._fit_weights = by_fit / by_fit.sum(axis=0).clip(1e-300)  # (n_rows, n_sets * _N_FITS)
        self._scoring_fits = np.where(weights > 0, parts, _N_PARTS) + _N_FITS * np.arange(n_sets)

    def fit(self, y: np.ndarray, deadline: float) -> Scores:
        """Return standardised scores, from the best blend of a plain and an adaptive ridge.

        The plain one suits a target that all columns move a little. The adaptive one penalises a
        column the less the more it follows the target, and so finds a few markers among thousands.
        """
        centred = y[:, None] - y @ self._fit_weights
        crosses = self._scaled.T @ (self._fit_weights * centred)  # (n_columns, n_fits)
        priors = np.abs(crosses) / (self._variances + 1e-9) ** _VARIANCE_POWER
        priors *= np.sqrt(self._variances.sum() / (self._variances.T @ np.square(priors) + 1e-30))
        targets = centred[:, _N_PARTS::_N_FITS]
        plain, n_steps = self._best(self._steps(crosses, np.ones((1, 1))), targets, deadline)
        # It converges slowly only if many columns matter, and then it has little to add.
        adaptive, _ = self._best(self._steps(crosses, priors), targets, deadline, n_steps)
        change = adaptive.values - plain.values
        shares = self._mean(change * (targets - plain.values)) / (self._mean(change**2) + 1e-30)
        shares = shares.clip(0, 1)
        values = plain.values + shares * change
        coef = plain.coef + shares[-1] * (adaptive.coef - plain.coef)
        deviations = np.sqrt(self._mean(np.square(values)) + 1e-30)
        return Scores(values / deviations, coef / deviations[-1])

    def _mean(self, values: np.ndarray) -> np.ndarray:
        """Return each set's weighted mean, over the second last axis of (..., n_rows, n_sets)."""
        return np.einsum("...rs,rs->...s", values, self._weights)

    def _best(
        self,
        steps: Iterator[Scores],
        targets: np.ndarray,
        deadline: float,
        most_steps: np.ndarray | float = np.inf,
    ) -> tuple[Scores, np.ndarray]:
        """Return each set's scores of least error over penalties and steps, and its last step."""
        values, coef = np.zeros(targets.shape), np.zeros(self._scaled.shape[1])
        least, ends = np.full(targets.shape[1], np.inf), np.zeros(targets.shape[1])
        single_targets, single_weights = np.array([targets.T, self._weights.T], np.float32)
        for step, by_penalty in enumerate(steps):
            for own in np.flatnonzero(step <= ends):
                errors = (
                    np.square(by_penalty.values[own] - single_targets[own]) @ single_weights[own]
                )
                best = errors.argmin()
                if errors[best] < (1 - _NOTICEABLE_GAIN) * least[own]:
                    ends[own] = _PATIENCE[0] * step + _PATIENCE[1]
                if errors[best] < least[own]:
                    least[own], values[:, own] = errors[best], by_penalty.values[own, best]
                    coef = by_penalty.coef[best] if own == len(least) - 1 else coef
            ends = np.minimum(ends, most_steps)
            if step + 1 > ends.max() or time.time() > deadline:
                break
        return Scores(values, coef), ends

    def _steps(self, crosses: np.ndarray, priors: np.ndarray) -> Iterator[Scores]:
        """Yield values (n_sets, n_penalties, n_rows) and coef (n_penalties, n_columns) by step.

        These are conjugate gradients in their Lanczos form (Saad 2003, D-Lanczos): each step adds a
        row to the LDL factors of a tridiagonal matrix. The penalty only shifts that matrix, so all
        penalties share the products with the columns. The values are overwritten in each step.
        """
        pivots, residuals = np.full(self._penalties.shape, np.inf), np.zeros(())
        shape = (self._weights.shape[1], len(self._penalties), len(self._weights))
        directions, values = np.zeros((2, *shape), np.float32)
        coef_directions = coef = np.zeros(())
        for step, (vectors, images, diagonal, beside) in enumerate(self._lanczos(crosses, priors)):
            ratios = beside / pivots  # (n_penalties, n_fits), like the next three
            pivots = diagonal + self._penalties - ratios * beside
            residuals = -ratios * residuals if step else beside
            lengths = residuals / pivots
            # Every fit of a set is centred on the whole set. A fit's own mean target, which falls
            # as that of its left-out part rises, stays out of the scores.
            means = self._weights.T @ images
            for own, fits in enumerate(self._scoring_fits.T):
                directions[own] *= np.float32(-ratios).take(fits, axis=1)
                directions[own] += np.float32(images[np.arange(len(fits)), fits] - means[own, fits])
                values[own] += np.float32(lengths).take(fits, axis=1) * directions[own]
            coef_directions = vectors[:, -1] - ratios[:, -1:] * coef_directions
            coef = coef + lengths[:, -1:] * coef_directions
            yield Scores(values, coef)

    def _lanczos(self, crosses: np.ndarray, priors: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """Tridiagonalise each fit's covariance matrix of the columns times their `priors`.

        Yield the basis vectors as coefficients, their images on the rows, and the new entries on
        and beside the diagonal. All have the fits on their last axis.
        """
        vectors, earlier = priors * crosses, np.zeros(())
        for _ in range(_MOST_STEPS):
            beside = np.sqrt(np.einsum("cf,cf->f", vectors, vectors))
            vectors /= beside + 1e-300
            coef = priors * vectors
            images = self._scaled @ coef
            centred = images - np.einsum("rf,rf->f", self._fit_weights, images)
            weighted = self._fit_weights * centred
            diagonal = np.einsum("rf,rf->f", weighted, centred)
            yield coef, images, diagonal, beside
            following = priors * (self._scaled.T @ weighted) - diagonal * vectors - beside * earlier
            vectors, earlier = following, vectors
