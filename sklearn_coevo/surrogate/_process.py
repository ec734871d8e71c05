"""A Gaussian process with a quadratic trend, whose settings are tuned a step at each fit.

Everything is computed from inner products of points, so its cost is linear in the features.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

# The settings are decimal logarithms. Variances are relative to that of the Matern term, and
# lengths to the median knot's distance from the centre. A normal prior around the start keeps
# a few knots from fitting the settings to themselves.
START, _PRIOR_WIDTH, _LOWEST, _HIGHEST, _LONGEST_STEP = np.array(
    [
        (3, 2, -2, 8, 1),  # variance of the level and the slopes
        (0, 2, -4, 8, 1),  # of all second-order terms
        (2, 2, -4, 8, 1),  # of the squares of the features, enough for a separable function
        (1, 2, -4, 8, 1),  # of a round bowl, enough once the metric is right
        (-6, np.inf, -11, 4, 1),  # of the noise
        (-0.2, 0.3, -0.7, 1, 0.1),  # length of the Matern term
        (0, 0.2, -1, 0.3, 0.1),  # power by which that term grows away from the centre
    ]
).T
_NOISE = 4  # its place among the settings
# Each setting moves alone. The trends also move together, along a valley too narrow for that.
_MOVES = np.vstack([np.diag(_LONGEST_STEP), (np.arange(len(START)) < _NOISE) / 2])
FIRST_STEPS = np.full(len(_MOVES), 0.5)
_PRICE_OF_WARP = 3  # in log likelihood: about the logarithm of the number to choose from
_SHORTEST_STEP = 0.1  # of the longest; never 0, as the best settings move with the population
_JITTER = 1e-12  # of each variance: keeps the covariance positive in floating point
# Likelihood alone takes fine structure for noise, and then ranks worse. So noise has a price,
# which fades as it comes to explain the errors.
_PRICE_OF_NOISE = 0.35


class Points(NamedTuple):
    """Individuals as the process sees them, with the population's centre at the origin."""

    z: np.ndarray  # in the metric
    u: np.ndarray  # along the features' own axes


class Covariance:
    """The prior covariance between two sets of points: trends, and a Matern 5/2 term."""

    def __init__(self, left: Points, right: Points) -> None:
        inner = left.z @ right.z.T
        a, b = ((points.z**2).sum(axis=1) for points in (left, right))
        self.trends = [1 + inner, inner**2, left.u**2 @ (right.u**2).T, np.outer(a, b)]
        self.distances = np.sqrt(np.maximum(a[:, None] + b - 2 * inner, 0))
        self.remoteness = 1 + a, 1 + b

    def __call__(self, settings: np.ndarray) -> np.ndarray:
        *variances, _, length, growth = 10**settings
        self.r = self.distances / length
        self.decay = np.exp(-self.r) * np.outer(*(side**growth for side in self.remoteness))
        self.matern = (1 + self.r * (1 + self.r / 3)) * self.decay
        covariance = self.matern.copy()
        for variance, trend in zip(variances, self.trends, strict=True):
            covariance += variance * trend
        return covariance

    def gradient(self, settings: np.ndarray, by_entry: np.ndarray) -> np.ndarray:
        """Turn a loss's gradient by the entries of the last call into that by its settings."""
        by_variance = [np.vdot(by_entry, trend) for trend in self.trends]
        by_length = np.vdot(by_entry, self.r**2 * (1 + self.r) * self.decay) / 3
        by_length /= 10 ** settings[_NOISE + 1]
        weighted = by_entry * self.matern
        by_growth = (weighted.sum(axis=0) + weighted.sum(axis=1)) @ np.log(self.remoteness[0])
        gradient = np.array([*by_variance, np.trace(by_entry), by_length, by_growth])
        return gradient * np.log(10) * 10**settings


class Fit(NamedTuple):
    """A process conditioned on its knots."""

    warp: int  # which column of the targets it follows
    weights: np.ndarray  # of the covariances with the knots, in a prediction
    whitener: np.ndarray  # the inverse of the covariance's Cholesky factor
    variance: float  # the factor on the kernel that explains the scored errors
    noise: float  # its variance, in the units of the target
    noise_share: float  # of the scored errors' variance
    gradient: np.ndarray  # of the loss, by the settings


def condition(
    kernel: Covariance,
    settings: np.ndarray,
    targets: np.ndarray,
    log_slopes: np.ndarray,
    n_scored: int,
) -> Fit:
    """Fit the likeliest column of `targets`, transforms of the values with these `log_slopes`.

    The likelihood is that of the last `n_scored` knots, each given all before it. So the other
    knots inform the model without having to fit it.
    """
    covariance, noise = kernel(settings), 10 ** settings[_NOISE]
    # Distances come from inner products, so they lose digits far from the centre.
    length, growth = 10 ** settings[_NOISE + 1 :]
    rounding = covariance.diagonal() + kernel.remoteness[0] ** (1 + 2 * growth) / length**2
    np.fill_diagonal(covariance, covariance.diagonal() + _JITTER * rounding + noise)
    whitener = lapack.dtrtri(np.linalg.cholesky(covariance), lower=True)[0]
    errors = whitener @ targets  # standardised, of each knot as predicted from those before it
    variances = np.mean(errors[-n_scored:] ** 2, axis=0) + 1e-300
    losses = n_scored * np.log(variances) / 2 - log_slopes[-n_scored:].sum(axis=0)
    losses[1:] += _PRICE_OF_WARP
    warp = int(np.argmin(losses))
    variance, scored = float(variances[warp]), whitener[-n_scored:]
    weights, scored_weights = errors[:, warp] @ whitener, errors[-n_scored:, warp] @ scored
    noise_share = float(noise * np.mean(whitener.diagonal()[-n_scored:] ** 2))
    precision = scored.T @ scored
    by_entry = precision - np.outer(scored_weights / variance, 2 * weights - scored_weights)
    gradient = kernel.gradient(settings, by_entry / 2) + (settings - START) / _PRIOR_WIDTH**2
    gradient[_NOISE] += _PRICE_OF_NOISE * (1 - noise_share) ** 4 * noise * precision.trace()
    return Fit(warp, weights, whitener, variance, float(variance * noise), noise_share, gradient)


def improve(
    settings: np.ndarray, steps: np.ndarray, gradient: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the settings after one step of Rprop, and its size along each move."""
    gradient = _MOVES @ gradient
    sizes = np.abs(steps) * np.where(steps * gradient < 0, 1.3, 0.5)
    steps = -np.copysign(sizes.clip(_SHORTEST_STEP, 1), gradient)
    return (settings + steps @ _MOVES).clip(_LOWEST, _HIGHEST), steps


def trend_derivatives(
    settings: np.ndarray, knots: Points, weights: np.ndarray, point: Points, basis: Points
) -> tuple[np.ndarray, np.ndarray]:
    """Return the trend's gradient and Hessian at one point, along a basis orthonormal in z."""
    linear, quadratic, axes, bowl = 10 ** settings[:_NOISE]
    along = knots.z @ basis.z.T
    squares = 2 * axes * weights @ knots.u**2
    roundness = 2 * bowl * weights @ (knots.z**2).sum(axis=1)
    gradient = (weights * (linear + 2 * quadratic * knots.z @ point.z)) @ along
    gradient += basis.u @ (squares * point.u) + roundness * basis.z @ point.z
    hessian = 2 * quadratic * (along.T * weights) @ along + basis.u * squares @ basis.u.T
    return gradient, hessian + roundness * np.eye(len(hessian))


def derivatives(
    settings: np.ndarray, knots: Points, weights: np.ndarray, point: Points, basis: Points
) -> tuple[np.ndarray, np.ndarray]:
    """Return the same for the whole prediction."""
    gradient, hessian = trend_derivatives(settings, knots, weights, point, basis)
    length, growth = 10 ** settings[_NOISE + 1 :]
    # The Matern term is a sum of bumps, times an envelope that grows away from the centre.
    offsets, remoteness = (point.z - knots.z) / length, 1 + point.z @ point.z
    r, along = np.linalg.norm(offsets, axis=1), offsets @ basis.z.T
    decay = weights * ((1 + (knots.z**2).sum(axis=1)) * remoteness) ** growth * np.exp(-r) / 3
    value, pull, identity = decay @ (3 + 3 * r + r**2), -decay * (1 + r), np.eye(len(hessian))
    slope = pull @ along / length
    bend = (pull.sum() * identity + (along.T * decay) @ along) / length**2
    rate = 2 * growth / remoteness
    rise = rate * basis.z @ point.z  # the slope of the envelope's logarithm
    bend += np.outer(rise, slope) + np.outer(slope, rise)
    bend += value * (rate * identity + (1 - 1 / growth) * np.outer(rise, rise))
    return gradient + slope + value * rise, hessian + bend
