"""Makes a fitted model's predictions add up to the weighted targets of its training rows."""

import time

import numpy as np

from .._inputs.data import Data
from .._learning.losses import Loss
from .._rbf.network import RBFNetwork

_STANDARD_ERRORS = 2.0


def shift_to_totals(network: RBFNetwork, loss: Loss, data: Data, deadline: float) -> np.ndarray:
    """Return what to add to the network's bias.

    Penalties, capped weights, and means over islands taken before the link all move the totals.
    """
    outputs, reached = _training_outputs(network, data, deadline)
    targets = data.rows.select(reached).coded_targets()
    given, capped = (
        own[reached] / own[reached].sum() for own in (data.as_read.weights, data.rows.weights)
    )
    wanted, trusted = (loss.balancing_shift(outputs, targets, own) for own in (given, capped))
    # A row that outweighs all others would pass its own noise on to every prediction. So capped
    # rows move the constant only as far as chance could have moved it.
    pulls = loss.slopes(outputs, targets, 0.0) * capped
    error = np.linalg.norm(pulls, axis=1) / (loss.curvatures(outputs, targets, 0.0) @ capped)
    return wanted.clip(trusted - _STANDARD_ERRORS * error, trusted + _STANDARD_ERRORS * error)


def _training_outputs(
    network: RBFNetwork, data: Data, deadline: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the outputs for random rows, and their positions: all rows, unless time runs out.

    The rows are encoded as `predict` does it, since training saw other effects of their categories.
    """
    preprocessor, matrix, index = data.preprocessor, data.as_read.matrix, data.as_read.index
    order, parts = np.random.default_rng(0).permutation(len(index)), []
    for block in preprocessor.blocks(len(order)):
        features = preprocessor.transform(matrix[index[order[block]]])
        parts.append(network.predict(features).T)
        if time.time() > deadline:
            break
    outputs = np.hstack(parts)
    return outputs, order[: outputs.shape[1]]
