"""How strongly a network's output depends on each of the user's columns."""

import numpy as np

from .._rbf.kernels import activate
from .._rbf.network import RBFNetwork
from .._rbf.rows import Rows, lift

_ROWS = (24, 256)
_CELLS = 10**7  # rows x neurons x features, which keeps it short on a wide table


def column_effects(
    network: RBFNetwork, rows: Rows, source: np.ndarray, n_columns: int, rng: np.random.Generator
) -> np.ndarray:
    """Return `total_effects` on a sample of the rows."""
    n_rows = np.clip(_CELLS // max(1, network.centers.size), *_ROWS)
    index = rng.choice(rows.index, min(len(rows), n_rows), replace=False)
    features = rows.features[index].astype(np.float64)
    return total_effects(network, features, rows.weights[index], source, n_columns)


def total_effects(
    network: RBFNetwork,
    features: np.ndarray,
    weights: np.ndarray,
    source: np.ndarray,
    n_columns: int,
) -> np.ndarray:
    """Return the mean squared change of each output when a column takes another row's value.

    This is twice Sobol's total effect. Unlike a slope, it sees the step between two categories.
    The rows must be in random order, and `source` gives each feature's column.
    """
    quadratic, linear = network._coefficients
    n_seen, n_tilted = len(linear) - 1, linear.shape[1]
    shifts, lifted = np.roll(features, 1, axis=0) - features, lift(features[:, :n_seen])
    change, pairs = np.roll(lifted, 1, axis=1) - lifted, weights * np.roll(weights, 1) + 1e-300
    upright, projections = quadratic.T @ lifted, linear.T @ lifted[n_seen:]
    before = network.activations(features).T
    effects = np.zeros((n_columns, len(network.bias)))
    for column in np.unique(source):
        own = np.flatnonzero(source == column)
        # Both terms are linear in the lifted row, so only this column's share is computed anew.
        seen = own[own < n_seen]
        both = np.concatenate([seen, seen + n_seen])
        exponents = upright + quadratic[both].T @ change[both]
        exponents[:n_tilted] -= np.square(projections + linear[seen].T @ change[seen + n_seen])
        differences = network.weights.T @ (activate(exponents, None) - before)
        effects[column] = np.square(differences + (shifts[:, own] @ network.slopes[own]).T) @ pairs
    return effects / pairs.sum()
