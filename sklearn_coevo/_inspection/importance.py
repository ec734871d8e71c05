"""How strongly a network's output depends on each of the user's columns."""

import numpy as np

from .._rbf.kernels import activate
from .._rbf.network import RBFNetwork
from .._rbf.rows import lift


def total_effects(
    network: RBFNetwork,
    features: np.ndarray,
    weights: np.ndarray,
    source: np.ndarray,
    n_columns: int,
) -> np.ndarray:
    """Return the mean squared change of the outputs when a column takes another row's value.

    This is twice Sobol's total effect. Unlike a slope, it sees the step between two categories.
    The rows must be in random order, and `source` gives each feature's column.
    """
    kernel, lifted = network._kernel, lift(features)
    change = np.roll(lifted, 1, axis=1) - lifted
    pairs = weights * np.roll(weights, 1)
    upright, projections = kernel.terms(lifted)
    before = activate(upright, projections, np.float32)
    effects = np.zeros(n_columns)
    for column in np.unique(source):
        # Both terms are linear in the lifted row, so only this column's share is computed anew.
        own = np.flatnonzero(source == column)
        both = np.concatenate([own, own + len(source)])
        exponents = upright + kernel.quadratic[both].T @ change[both]
        moved = None
        if kernel.linear is not None:
            moved = projections + kernel.linear[own].T @ change[own + len(source)]
        differences = network.weights.T @ (activate(exponents, moved, np.float32) - before)
        effects[column] = np.square(differences).sum(axis=0) @ pairs
    return effects / pairs.sum()
