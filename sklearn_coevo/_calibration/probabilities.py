"""Turns a classifier's outputs into calibrated logits."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax


def fit_logit_scale(
    evidence: np.ndarray,
    base: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    n_imagined: float = 1.0,
) -> float:
    """Return the factor for which the logits ``base + factor * evidence`` have least log loss.

    `evidence` has shape (n_rows, n_outputs), and two classes share one output. `n_imagined` rows
    of an arbitrary class keep the factor finite when no row is wrong.
    """
    if evidence.shape[1] == 1:
        evidence, base = np.hstack([np.zeros_like(evidence), evidence]), np.append(0, base)
    weights = weights / weights.sum()
    rows, priors = np.arange(len(classes)), np.exp(log_softmax(base))
    smoothing = n_imagined / (len(classes) + 2)

    def loss(log_factor: float) -> float:
        logs = log_softmax(base + np.exp(log_factor) * evidence, axis=1)
        return -weights @ ((1 - smoothing) * logs[rows, classes] + smoothing * logs @ priors)

    best = minimize_scalar(loss, bounds=(-3, 4), method="bounded", options={"xatol": 0.02})
    return float(np.exp(best.x))
