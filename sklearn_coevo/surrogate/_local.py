"""The default surrogate: a Gaussian process fitted around the population."""

import math

import numpy as np
from scipy.special import erf

from . import _process
from ._models import ArchiveModel, RidgeModel
from ._process import Covariance, Points
from ._values import interpolate, is_error_code, least_penalty, warps

_NEIGHBOURS_PER_TERM = 2  # of a full quadratic
_FEWEST_NEIGHBOURS = 50  # fewer cannot tell the settings apart
_MAX_NEIGHBOURS = 400  # a fit costs their cube
_MORE_FOR_NOISE = 5  # times as many neighbours are added when errors are all noise
_NOISE_MEMORY = 0.9  # from fit to fit, since the neighbours that show noise depend on it
_SCORED = 0.5  # the nearer share of the neighbours, on which settings are judged
_MAX_TUNING_STEPS = 15  # in one fit; enough to take any setting across its range
_ERROR_RATIO_RANGE = (0.5, 10)  # of an error over its claimed size: no single check decides
_ERROR_RATIO_MEMORY = 0.7  # from check to check
_OPTIMISM = 1.5  # standard deviations: evaluating only the predicted best hides the model's errors
_CAUTION = 2  # a risk of failure that is greater by 0.5 takes an individual from first to last
_STEPS_PER_FEATURE = 10  # latest individuals behind the population's metric
_MAX_STEPS = 300  # which also bounds the features whose correlations are found, at cubic cost
_STRETCH_POWER = 0.25  # of the curvatures: 0 keeps the population's metric, 0.5 takes the Hessian's
_FLATTEST = 1e-4  # the least curvature that counts, as a share of the greatest
_HORIZON = 1e8  # in median distances of the neighbours; no covariance within it overflows
_NEWTON_STEPS = 3
_MAX_DIRECTIONS = 50  # of a Newton step, which costs their cube
_MAX_STEP = 1.0  # along each axis, in median distances of the neighbours


class LocalModel(ArchiveModel):
    """Model the true evaluations nearest to the population, in the population's metric.

    The metric is stretched where the function bends most. The values go through whichever
    increasing transform is likeliest. Failures and penalties are kept out of the process, and
    teach a linear model where to expect more of them.
    """

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.steps = np.empty((0, 0))
        self.failures = np.empty((0, 0))
        self.scale = np.ones(1)
        self.curvature = np.empty((0, 0))
        self.next_settings = _process.START.copy()
        self.tuning_steps = _process.FIRST_STEPS.copy()
        self.n_untuned = 0
        self.surprise = 1.0  # errors over their predicted deviations; a key of saved states
        self.noise_share = 0.0

    def focus(self, population: np.ndarray) -> None:
        self.size, d = population.shape
        offsets = population - population[0]  # exactly 0 where a feature is constant
        self.center = population[0] + offsets.mean(axis=0)
        steps = np.vstack([self.steps.reshape(-1, d), population - self.center])
        self.steps = steps[-max(self.size, min(_STEPS_PER_FEATURE * d, _MAX_STEPS)) :]
        # A feature on which the population has settled keeps its last scale.
        deviations = self.steps.std(axis=0)
        self.scale = np.where(deviations > 0, deviations, self.scale)
        self.rotation = self.back = np.empty((0, 0))
        if len(self.steps) >= 3 * d:  # fewer cannot show correlations
            self._find_rotation()
        self.stale = True

    def _find_rotation(self) -> None:
        """Decorrelate the steps, then lengthen the directions in which the last trend bent most.

        A population takes many generations to learn the function's shape, and until then its
        metric calls points close whose values have little to do with each other.
        """
        standard = self.steps / self.scale
        variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        lengths = np.sqrt(np.where(variances > 1e-13, variances, 1.0))
        self.rotation, self.back = axes / lengths, (axes * lengths).T
        if self.curvature.any():
            moves = self.back * self.scale
            curvatures, axes = np.linalg.eigh(moves @ self.curvature @ moves.T)
            stretch = (np.abs(curvatures) / np.abs(curvatures).max() + _FLATTEST) ** _STRETCH_POWER
            self.rotation = self.rotation @ (axes * stretch)
            self.back = (axes / stretch).T @ self.back

    def learn(self, X: np.ndarray, y: np.ndarray) -> None:
        if not self.stale:
            self._check_errors(X, y)
        super().learn(X, y)
        self.n_untuned += len(y)
        self.latest = float(y.min())

    def learn_failures(self, X: np.ndarray) -> None:
        self.failures = np.vstack([self.failures.reshape(-1, X.shape[1]), X])[-self.capacity :]
        self.latest, self.stale = math.inf, True

    def _check_errors(self, X: np.ndarray, y: np.ndarray) -> None:
        """Compare the errors on new true values with those that the process claimed."""
        kept = y <= self.values[-1]  # a greater one may be a penalty
        means, covariance = self._posterior(self._points(X[kept]))
        errors = interpolate(y[kept], self.values, self.warped) - means
        claimed = np.sqrt(np.abs(covariance.diagonal()) + self.noise + 1e-300)
        for ratio in np.clip(np.abs(errors), *np.outer(_ERROR_RATIO_RANGE, claimed)) / claimed:
            self.surprise *= (float(ratio) / self.surprise) ** (1 - _ERROR_RATIO_MEMORY)

    def _rotate(self, U: np.ndarray) -> np.ndarray:
        return U @ self.rotation if self.rotation.size else U

    def _points(self, X: np.ndarray) -> Points:
        U = (X - self.center) / self.scale
        z, u = self._rotate(U) / self.z_radius, U / self.u_radius
        return Points(z.clip(-_HORIZON, _HORIZON), u.clip(-_HORIZON, _HORIZON))

    def _directions(self, Z: np.ndarray) -> Points:
        U = Z @ self.back if self.rotation.size else Z
        return Points(Z, U * (self.z_radius / self.u_radius))

    @property
    def _knots(self) -> Points:
        return Points(self.knots_z, self.knots_u)

    def _neighbours(self, distances: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows out to the last good one that is wanted, and which of them are good."""
        n_terms = math.comb(self.X.shape[1] + 2, 2)
        wanted = max(_NEIGHBOURS_PER_TERM * n_terms, 2 * self.size, _FEWEST_NEIGHBOURS)
        wanted = int(min(wanted * (1 + _MORE_FOR_NOISE * self.noise_share**2), _MAX_NEIGHBOURS))
        rows = np.argsort(distances, kind="stable")
        values = y[rows]
        good = np.isfinite(values)
        good[good] = ~is_error_code(values[good])
        good &= values < least_penalty(values[good][:wanted])
        n = np.flatnonzero(good)[:wanted][-1] + 1
        return rows[:n], good[:n]

    def _fit(self) -> None:
        X = np.vstack([self.X, self.failures.reshape(-1, len(self.center))])
        y = np.append(self.y, np.full(len(self.failures), np.inf))
        U = (X - self.center) / self.scale
        distances = np.linalg.norm(self._rotate(U), axis=1)
        rows, good = self._neighbours(distances, y)
        knots = rows[good][::-1]  # the nearest last, where they are scored
        self.z_radius = float(np.median(distances[knots])) or 1.0
        self.u_radius = float(np.median(np.linalg.norm(U[knots], axis=1))) or 1.0
        self.knots_z, self.knots_u = self._points(self.X[knots])
        self.best = self.X[knots[self.y[knots].argmin()]].copy()
        self._tune(self.y[knots])
        near = distances[rows] <= self.z_radius  # a constraint that is left behind must not count
        self._fit_risk(X[rows[near]], good[near])
        self.just_failed = self.latest == math.inf or self.latest in y[rows[~good]]
        if self.rotation.size:
            basis = self._directions(np.eye(len(self.center)))
            _, hessian = _process.trend_derivatives(
                self.settings, self._knots, self.weights, self._points(self.center), basis
            )
            to_metric = self.rotation / self.scale[:, None]
            self.curvature = to_metric @ hessian @ to_metric.T

    def _tune(self, values: np.ndarray) -> None:
        """Fit the process, with a step of its settings for every other new evaluation."""
        kernel, (warped, log_slopes) = Covariance(self._knots, self._knots), warps(values)
        n_scored = math.ceil(_SCORED * len(values))
        for _ in range(min(self.n_untuned // 2 + 1, _MAX_TUNING_STEPS)):
            self.settings = self.next_settings
            fit = _process.condition(kernel, self.settings, warped, log_slopes, n_scored)
            self.next_settings, self.tuning_steps = _process.improve(
                self.settings, self.tuning_steps, fit.gradient
            )
        self.n_untuned = 0
        self.weights, self.whitener, self.variance = fit.weights, fit.whitener, fit.variance
        self.noise = fit.noise
        self.values, self.warped = np.sort(values), np.sort(warped[:, fit.warp])
        self.noise_share += (1 - _NOISE_MEMORY) * (fit.noise_share - self.noise_share)

    @staticmethod
    def _bearings(points: Points) -> np.ndarray:
        """Return the points drawn into the unit ball, so that remote ones have no leverage."""
        return points.z / np.sqrt(1 + (points.z**2).sum(axis=1, keepdims=True))

    def _fit_risk(self, X: np.ndarray, good: np.ndarray) -> None:
        self.risk_slope, self.risk_level = np.zeros(X.shape[1]), 0.0
        if not good.all():
            ridge = RidgeModel(self.seed)
            ridge.learn(self._bearings(self._points(X))[::-1], 1.0 - good[::-1])
            self.risk_level = float(ridge.predict(np.zeros((1, X.shape[1])))[0])
            self.risk_slope = ridge.slope

    def _risk(self, points: Points) -> np.ndarray:
        """Return the chance that each evaluation fails."""
        return (self._bearings(points) @ self.risk_slope + self.risk_level).clip(0, 1)

    def _warped_estimates(self, X: np.ndarray) -> np.ndarray:
        points = self._points(X)
        means = Covariance(points, self._knots)(self.settings) @ self.weights
        # The riskiest fall behind by degrees. An even risk, as of random failures, moves nobody.
        risk = self._risk(points)
        return means + _CAUTION * (risk - risk.min()) * np.ptp(means)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return interpolate(self._warped_estimates(X), self.warped, self.values)

    def _posterior(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and the covariance of the warped values, without their noise."""
        cross = Covariance(points, self._knots)(self.settings)
        explained = cross @ self.whitener.T
        covariance = Covariance(points, points)(self.settings) - explained @ explained.T
        return cross @ self.weights, self.variance * covariance

    def acquisition(self, X: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        covariance = self._posterior(self._points(X))[1]
        # An error that the whole generation shares changes no rank.
        variances = covariance.diagonal() - 2 * covariance.mean(axis=1) + covariance.mean()
        return self._warped_estimates(X) - _OPTIMISM * np.sqrt(np.abs(variances))

    def confidence(self, X: np.ndarray, pending: np.ndarray) -> float:
        self._refresh()
        if self.just_failed:  # else a population could drift, on estimates, to where all fail
            return 0.0
        points = self._points(X)
        means, covariance = self._posterior(points)
        own = covariance.diagonal()
        variances = np.abs(own[pending, None] + own - 2 * covariance[pending])
        variances *= max(self.surprise, 1) ** 2
        # A fit to noise alone shows gaps as large as their errors, so those do not count.
        ratios = (means[pending, None] - means) ** 2 / (variances + 1e-300) - self.noise_share
        # The chance that a pair is in the right order, less the chance that it is not.
        agreement = erf(np.sqrt(np.maximum(ratios, 0) / 2))
        risk = self._risk(points)
        # Where a guess at the risk decides the order, it is not known.
        agreement *= np.maximum(1 - _CAUTION * np.abs(risk[pending, None] - risk), 0)
        return float(agreement.sum()) / max(agreement.size - len(pending), 1)

    def _newton_basis(self, free: np.ndarray) -> Points:
        """Return orthonormal directions that move only the free features.

        These are all of them if they are few, and else the trend's slope and the nearest knots.
        """
        if free.sum() <= _MAX_DIRECTIONS:
            U = np.equal.outer(np.flatnonzero(free), np.arange(len(free))).astype(float)
        else:
            slope = self._directions(self.weights @ self.knots_z).u
            U = np.vstack([slope, self.knots_u[1 - _MAX_DIRECTIONS :]]) * free
        return self._directions(np.linalg.qr(self._rotate(U).T)[0].T)

    def minimum(self, free: np.ndarray) -> np.ndarray:
        """Return where Newton steps in the `free` features lead from the best neighbour."""
        self._refresh()
        x, basis = self.best, self._newton_basis(free)
        moves = basis.u * (self.u_radius * self.scale * free)
        for _ in range(_NEWTON_STEPS):
            gradient, hessian = _process.derivatives(
                self.settings, self._knots, self.weights, self._points(x), basis
            )
            curvatures, axes = np.linalg.eigh(hessian)
            by_axis = gradient @ axes
            # Downhill along every axis, and no further than the neighbours can vouch for.
            steps = by_axis / np.maximum(
                np.maximum(curvatures, np.abs(by_axis) / _MAX_STEP), 1e-300
            )
            trials = x - np.outer([1, 0.5, 0.25, 0.1, 0], axes @ steps @ moves)
            x = trials[np.argmin(self._warped_estimates(trials))]
        return x
