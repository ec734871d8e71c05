"""Makes a fitted model's predictions add up to the weighted targets of its training rows."""

import time

import numpy as np

from .._inputs.data import Data
from .._learning.losses import Loss
from .._rbf.network import RBFNetwork


def shift_to_totals(network: RBFNetwork, loss: Loss, data: Data, deadline: float) -> np.ndarray:
    """Return what to add to the network's bias.

    Penalties, capped weights, and means over islands taken before the link all move the totals.
    The rows are read as `predict` reads them, since training saw other effects of their categories.
    If time runs out, the rows that were reached stand for all.
    """
    preprocessor, given = data.preprocessor, data.given
    order, outputs = np.random.default_rng(0).permutation(len(given.index)), []
    for block in preprocessor.blocks(len(order)):
        features = preprocessor.transform(given.matrix[given.index[order[block]]])
        outputs.append(network.predict(features).T)
        if time.time() > deadline:
            break
    found = np.hstack(outputs)
    reached = order[: found.shape[1]]
    targets, weights = data.rows.select(reached).coded_targets(), given.weights[reached]
    return loss.balancing_shift(found, targets, weights / weights.sum())
