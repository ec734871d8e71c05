"""Shapley values of the user's columns, against rows of a background.

A coalition of columns takes its values from the explained row, and the others take theirs from a
background row. The game is a sum over the linear part and the neurons, and so are its values.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._rbf.network import RBFNetwork
from .factors import Factors, sum_by_column
from .games import Game, by_coalitions, by_quadrature, by_walks

_ENUMERATED_COLUMNS = 6  # all their coalitions cost no more than a few rounds of walks
_FEWEST_WALKS = 32  # in a round; a smaller background is repeated
_MAX_ROUNDS = 32
_TOLERANCE = 0.02  # of the standard error, beside a row's values and the output's own deviation
_BACKGROUND_BLOCK = 128
_CELLS = 2**16  # of a working array, which then stays in the cache
_SETUP_ARRAYS = 32  # the background's share of the work, done once, may fill so many of them


def shapley_values(
    network: RBFNetwork,
    source: np.ndarray,
    n_columns: int,
    features: np.ndarray,
    background: np.ndarray,
) -> np.ndarray:
    """Return (n_rows, n_columns + 1, n_outputs): each column's value, and the base value last.

    `source` gives each feature's column.
    """
    offsets = (features - background.mean(axis=0)).T[:, :, None] * network.slopes[:, None]
    values = sum_by_column(offsets, source, n_columns).transpose(1, 0, 2)
    neurons = _Neurons(Factors.of(network, source, n_columns), network.weights)
    uses, is_tilted = neurons.factors.uses(), np.asarray(network.tilts.any(axis=1))
    counts, outputs = uses.sum(axis=0) * ~is_tilted, network.predict(background)
    for count in np.unique(counts[counts > 0]):
        values += neurons.solve(by_quadrature, counts == count, count, features, background)
    n_tilted = int(uses[:, is_tilted].any(axis=1).sum())
    if n_tilted <= _ENUMERATED_COLUMNS:
        values += neurons.solve(by_coalitions, is_tilted, 2**n_tilted, features, background)
    else:
        values += _estimate(neurons, is_tilted, features, background, values, outputs)

    # What quadrature and rounding leave over goes to the columns in proportion to their values.
    base = outputs.mean(axis=0)
    missing = network.predict(features) - base - values.sum(axis=1)
    totals = np.abs(values).sum(axis=1, keepdims=True)
    values += missing[:, None] * (np.abs(values) / np.where(totals > 0, totals, 1))
    return np.concatenate([values, np.tile(base, (len(values), 1, 1))], axis=1)


@dataclass(frozen=True)
class _Neurons:
    factors: Factors
    weights: np.ndarray

    def solve(
        self,
        method: Callable[[Factors, np.ndarray, np.ndarray], Game],
        is_chosen: np.ndarray,
        depth: int,
        features: np.ndarray,
        background: np.ndarray,
    ) -> np.ndarray:
        """Add up the chosen neurons' values, in pieces of `depth` cells for each pair of rows."""
        values = np.zeros((len(features), self.factors.n_columns, self.weights.shape[1]))
        chosen = np.flatnonzero(is_chosen)
        for block in np.array_split(background, -(-len(background) // _BACKGROUND_BLOCK)):
            cells = max(depth * len(block), features.shape[1], block.size // _SETUP_ARRAYS)
            room = max(1, _CELLS // cells)
            for first in range(0, len(chosen), room):
                group = chosen[first : first + room]
                game = method(self.factors.pick(group), self.weights[group], block)
                for start in range(0, len(features), n_rows := room // len(group)):
                    rows = slice(start, start + n_rows)
                    values[rows] += game(features[rows]) * (len(block) / len(background))
        return values


def _estimate(
    neurons: _Neurons,
    is_chosen: np.ndarray,
    features: np.ndarray,
    background: np.ndarray,
    known: np.ndarray,
    outputs: np.ndarray,
) -> np.ndarray:
    """Average rounds of walks until, row by row, the rounds agree well enough."""
    starts = background.repeat(-(-_FEWEST_WALKS // len(background)), axis=0)
    unit = np.abs(neurons.weights[is_chosen]).max() or 1.0  # keeps the squares finite
    noticeable = (outputs / unit).var(axis=0).sum()
    means, scatter, rows = np.zeros(known.shape), np.zeros(len(known)), np.arange(len(known))
    for done in range(1, _MAX_ROUNDS + 1):
        found = neurons.solve(partial(by_walks, seed=done), is_chosen, 2, features[rows], starts)
        delta = found - means[rows]
        means[rows] += delta / done
        scatter[rows] += np.square(delta / unit).sum(axis=(1, 2)) * (1 - 1 / done)
        sizes = np.square((known[rows] + means[rows]) / unit).sum(axis=(1, 2)) + noticeable
        rows = rows[(scatter[rows] > _TOLERANCE**2 * sizes * done * (done - 1)) | (done == 1)]
        if not len(rows):
            break
    return means
