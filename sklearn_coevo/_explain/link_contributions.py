"""What a function of the network's output adds to the Shapley values of the columns."""

import math
from collections.abc import Callable

import numpy as np
from sklearn.utils import gen_batches

from .._rbf.network import RBFNetwork

_FEWEST_WALKS = 64  # a smaller background is repeated
_CELLS = 2**20  # of the rows that walk at once


def link_values(
    function: Callable[[np.ndarray], np.ndarray],
    network: RBFNetwork,
    source: np.ndarray,
    n_columns: int,
    features: np.ndarray,
    background: np.ndarray,
) -> np.ndarray:
    """Return the Shapley values of ``function(output) - output``, shaped as by `shapley_values`.

    Each background row becomes the explained row column by column, in a random order and in its
    reverse. That is exact for interactions of two columns, and the values always add up.
    """

    def excess(rows: np.ndarray) -> np.ndarray:
        """Return what the function adds, beyond rounding. Features are on the last axis."""
        outputs = network.predict(rows.reshape(math.prod(rows.shape[:-1]), len(source)))
        found = function(outputs)
        added = np.where(np.isclose(found, outputs, rtol=1e-12, atol=0), 0, found - outputs)
        return added.reshape(*rows.shape[:-1], -1)

    at_start = excess(background)
    values = np.zeros((len(features), n_columns + 1, len(network.bias)))
    values[:, -1] = at_start.mean(axis=0)
    affected = np.flatnonzero(excess(features).any(axis=1) | at_start.any())
    if not len(affected):
        return values
    starts = background.repeat(-(-_FEWEST_WALKS // len(background)), axis=0)
    orders = np.random.default_rng(0).random((len(starts), n_columns)).argsort(axis=1)
    starts, orders = np.vstack([starts, starts]), np.vstack([orders, orders[:, ::-1]])
    for block in gen_batches(len(affected), 1 + _CELLS // (starts.size + 1)):
        rows = affected[block]
        walkers, before = starts[None], excess(starts)
        for columns in orders.T:  # the column that each walk takes in this step
            walkers = np.where(source == columns[:, None], features[rows, None], walkers)
            after = excess(walkers)  # (n_rows, n_walks, n_outputs)
            np.add.at(values, (rows[:, None], columns), (after - before) / len(starts))
            before = after
    return values
