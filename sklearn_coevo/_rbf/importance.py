"""How strongly a network's output depends on each feature."""

import numpy as np

from .network import RBFNetwork


def mean_squared_slopes(
    network: RBFNetwork, features: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the squared gradient along each feature, averaged over rows and summed over outputs.

    Each row looks at the outputs with random signs: the mean is the same, and the cost is that
    of one output.
    """
    signs = rng.choice((-1.0, 1.0), (len(features), len(network.bias)))
    terms = network.activations(features) * (signs @ network.weights.T)
    precisions = network.widths**-2
    projections = features @ network.tilts.T - (network.tilts * network.centers).sum(axis=1)
    slopes = terms @ (precisions * network.centers) - (terms @ precisions) * features
    slopes -= 2 * (terms * projections) @ network.tilts
    return weights @ np.square(slopes) / weights.sum()
