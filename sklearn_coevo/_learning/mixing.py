"""How much each of several models should count, by their outputs on held-out rows."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from .losses import Loss


def mix(
    outputs: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    constant: np.ndarray,
    loss: Loss,
    evenness: float,
) -> np.ndarray:
    """Return the shares, which sum to 1, whose blend of the outputs has least loss.

    `outputs` has the shape (n_models, n_outputs, n_rows), and `weights` sum to 1. `evenness` is
    the weight of a prior that keeps few rows from putting all on one model. If the loss leaves
    the outputs' scale to a later calibration, the blend is judged at its best scale.
    """
    departures = outputs - constant[:, None]
    errors = loss.loss(outputs, targets) @ weights + 1e-20
    flat = departures.reshape(len(outputs), -1)

    def blend(point: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        shares = softmax(point[:-1])
        factors = shares * np.exp(point[-1])
        found = constant[:, None] + (factors @ flat).reshape(targets.shape)
        return shares, found, float(loss.loss(found, targets) @ weights) + 1e-20

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        shares, found, error = blend(point)
        gradient = loss.gradient(found, targets, 0.0) * weights * (2 / len(targets) / error)
        by_factor = shares * np.exp(point[-1]) * (flat @ gradient.ravel())
        by_logit = by_factor - shares * by_factor.sum() - evenness * (1 - len(shares) * shares)
        value = np.log(error) - evenness * np.log(shares).sum()
        return value, np.append(by_logit, by_factor.sum())

    start = np.append((2 * np.log(errors.min() / errors)).clip(-25), 0)
    bounds = [(-25, 5)] * len(outputs) + [(-2, 1.5) if loss.is_calibrated_later else (0, 0)]
    options = {"maxfun": 40, "ftol": 1e-6, "gtol": 3e-5}
    return softmax(minimize(objective, start, jac=True, bounds=bounds, options=options).x[:-1])
