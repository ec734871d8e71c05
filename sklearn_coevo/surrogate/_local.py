"""The default surrogate: a cubic spline on a quadratic trend, fitted around the population."""

from functools import cache

import numpy as np
from scipy.spatial.distance import cdist

from ._models import ArchiveModel, spread

_NEIGHBOURS_PER_TERM = 2  # of a full quadratic
_MAX_NEIGHBOURS = 250  # a fit costs their cube
_ROWS_PER_TERM = 1.1  # needed before a richer trend is used
_STEPS_PER_FEATURE = 10  # latest individuals behind the population's metric
_SMOOTHING = 1e-8  # keeps the system regular with twin rows, constant features or too few rows
_STRETCH_POWER = 0.25  # of the curvatures: 0 keeps the population's metric, 0.5 takes the Hessian's
_FLATTEST = 1e-4  # the least curvature that counts, as a share of the greatest
_NEWTON_STEPS = 3
_MAX_STEP = 3.0  # along each axis, in median distances of the neighbours
# Transforms (gap + shift) ** power of the gap to the best value. A power near 0 is a logarithm.
_WARP_POWERS = (0.5, 0.75, 1.4, 2, 0.01)
_WARP_SHIFTS = (0.1, 1, 5)  # in first deciles of the gaps


@cache
def _pairs(d: int) -> tuple[np.ndarray, ...]:
    """Return the two factors of each second-order term; finding them outlasts using them."""
    return np.triu_indices(d)


def _products(Z: np.ndarray) -> np.ndarray:
    """Return the second-order terms of each row."""
    first, second = _pairs(Z.shape[1])
    return Z[:, first] * Z[:, second]


def _hessian(weights: np.ndarray, d: int) -> np.ndarray:
    """Return the Hessian of a weighted sum of `_products`."""
    upper = np.zeros((d, d))
    upper[_pairs(d)] = weights
    return upper + upper.T


def _stretch(Z: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return a linear map that lengthens the directions in which a fitted quadratic bends most.

    A population takes many generations to learn the function's shape, and until then its metric
    calls points close whose values have little to do with each other.
    """
    n, d = Z.shape
    Z = Z / _typical_length(Z)
    closeness = 1 / (1 + (Z**2).sum(axis=1))
    terms = np.column_stack([np.ones(n), Z, _products(Z)]) * closeness[:, None]
    gram = terms.T @ terms + _SMOOTHING * np.eye(terms.shape[1])
    weights = np.linalg.solve(gram, terms.T @ (closeness * (values - values.min())))
    curvatures, axes = np.linalg.eigh(_hessian(weights[d + 1 :], d))
    if not curvatures.any():
        return np.eye(d)
    return axes * (np.abs(curvatures) / np.abs(curvatures).max() + _FLATTEST) ** _STRETCH_POWER


def _typical_length(Z: np.ndarray) -> float:
    """Return the median length of the rows, or 1 if that is 0."""
    return float(np.median(np.linalg.norm(Z, axis=1))) or 1.0


def _interpolate(x: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Interpolate linearly, and continue beyond both ends, so that order is kept."""
    if xs[-1] <= xs[0]:
        return np.full(len(x), ys[0])
    slope = (ys[-1] - ys[0]) / (xs[-1] - xs[0])
    middle = len(xs) // 2
    if xs[middle] > xs[0]:  # the better half says more about what lies below it
        slope = (ys[middle] - ys[0]) / (xs[middle] - xs[0])
    return np.interp(x, xs, ys) + slope * (x - np.clip(x, xs[0], xs[-1]))


def _warps(values: np.ndarray) -> np.ndarray:
    """Return increasing transforms of sorted values, one a column, the linear one first."""
    gaps = values - values[0]
    if not gaps[-1]:
        return gaps[:, None]
    positive = gaps[gaps > 0]
    median = positive[len(positive) // 2]
    gaps = np.minimum(gaps, 1e50 * median) / median  # so that no power overflows
    near = positive[len(positive) // 10] / median
    warps = ((gaps + near * shift) ** power for power in _WARP_POWERS for shift in _WARP_SHIFTS)
    return np.column_stack([gaps, *warps])


class LocalModel(ArchiveModel):
    """Interpolate the true evaluations nearest to the population, in the population's metric.

    The trend grows from linear through axis-parallel to fully quadratic as evaluations come
    in, so a quadratic function is soon known exactly; the spline takes up what is left, in a
    metric stretched where the function bends most. The values go through whichever increasing
    transform ranks left-out neighbours best.
    """

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.steps = np.empty((0, 0))

    def focus(self, population: np.ndarray) -> None:
        size, n_features = population.shape
        self.center = population.mean(axis=0)
        steps = np.vstack([self.steps.reshape(-1, n_features), population - self.center])
        self.steps = steps[-max(size, _STEPS_PER_FEATURE * n_features) :]
        self.scale = spread(self.steps)
        self.decorrelation = np.eye(n_features)
        if len(self.steps) >= 3 * n_features:  # fewer cannot show correlations
            standard = self.steps / self.scale
            variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
            self.decorrelation = axes / np.sqrt(np.where(variances > 1e-13, variances, 1.0))
        self.size = size
        self.stale = True

    def _whiten(self, X: np.ndarray) -> np.ndarray:
        return (X - self.center) / self.scale @ self.transform

    def _basis(self, X: np.ndarray) -> np.ndarray:
        """Return the spline's columns, then the trend's."""
        Z = self._whiten(X) / self.radius
        columns = [cdist(Z, self.knots) ** 3, np.ones((len(X), 1)), Z]
        if self.trend == "axes":
            columns.append(((X - self.center) / (self.scale * self.radius)) ** 2)
        elif self.trend == "full":
            columns.append(_products(Z))
        return np.hstack(columns)

    def _place_knots(self) -> np.ndarray:
        """Choose the neighbours, the trend and the metric; return the neighbours, best first."""
        d = self.X.shape[1]
        n_terms = {"linear": d + 1, "axes": 2 * d + 1, "full": (d + 1) * (d + 2) // 2}
        self.transform = self.decorrelation
        Z = self._whiten(self.X)
        wanted = min(max(_NEIGHBOURS_PER_TERM * n_terms["full"], 2 * self.size), _MAX_NEIGHBOURS)
        nearest = np.argsort(np.linalg.norm(Z, axis=1), kind="stable")[:wanted]
        nearest = nearest[np.argsort(self.y[nearest], kind="stable")]
        affordable = [name for name, k in n_terms.items() if len(nearest) >= _ROWS_PER_TERM * k]
        self.trend = affordable[-1] if affordable else "linear"
        if self.trend == "full":
            self.transform = self.decorrelation @ _stretch(Z[nearest], self.y[nearest])
        Z = self._whiten(self.X[nearest])
        self.radius = _typical_length(Z)
        self.knots = Z / self.radius
        return nearest

    def _fit(self) -> None:
        nearest = self._place_knots()
        n, self.values = len(nearest), self.y[nearest]
        basis = self._basis(self.X[nearest])
        system = np.zeros((basis.shape[1],) * 2)
        system[:n], system[n:, :n] = basis, basis[:, n:].T
        system += np.diag(_SMOOTHING * np.where(np.arange(len(system)) < n, 1, -1))
        inverse = np.linalg.inv(system)[:, :n]
        warps = _warps(self.values)
        weights = inverse @ warps

        left_out = warps - weights[:n] / inverse.diagonal()[:, None]  # Rippa's formula
        distances = np.linalg.norm(self.knots, axis=1)
        close = np.flatnonzero(distances <= np.median(distances))  # where estimates are needed
        misranked = [
            np.abs(np.interp(guess[close], warp, np.arange(n)) - close).sum()
            for guess, warp in zip(left_out.T, warps.T, strict=True)
        ]
        best = np.argmin(np.round(misranked, 3))  # the linear transform wins a tie
        self.weights, self.warped = weights[:, best].copy(), warps[:, best].copy()

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return _interpolate(self._basis(X) @ self.weights, self.warped, self.values)

    def _derivatives(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient and the Hessian of the transformed value, in the knots' space."""
        n, d = self.knots.shape
        spline, _, slope, squares = np.split(self.weights, [n, n + 1, n + 1 + d])
        curvature = np.zeros((d, d))
        if self.trend == "axes":
            back = np.linalg.inv(self.transform)
            curvature = 2 * back * squares @ back.T
        elif self.trend == "full":
            curvature = _hessian(squares, d)
        offsets = z - self.knots
        r = np.maximum(np.linalg.norm(offsets, axis=1), 1e-12)
        pull = 3 * spline * r
        bend = pull.sum() * np.eye(d) + (offsets.T * (pull / r**2)) @ offsets
        return slope + curvature @ z + pull @ offsets, curvature + bend

    def minimum(self) -> np.ndarray:
        """Return where Newton steps on the model lead from the best neighbour."""
        self._refresh()
        back = self.radius * np.linalg.inv(self.transform) * self.scale
        z = self.knots[0]
        for _ in range(_NEWTON_STEPS):
            gradient, hessian = self._derivatives(z)
            curvatures, axes = np.linalg.eigh(hessian)
            slopes = gradient @ axes
            # Downhill along every axis, and no further than the neighbours can vouch for.
            steps = slopes / np.maximum(np.maximum(curvatures, np.abs(slopes) / _MAX_STEP), 1e-300)
            trials = z - np.outer([1, 0.5, 0.25, 0.1, 0], axes @ steps)
            z = trials[np.argmin(self._basis(self.center + trials @ back) @ self.weights)]
        return self.center + z @ back
