"""Makes a fitted model's predictions add up to the weighted targets of its training rows.

Penalties, capped weights, and means over islands taken before the link all move these totals.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._inputs.data import Data
from .._learning.losses import Loss
from .._rbf.network import RBFNetwork, rescale

_STANDARD_ERRORS = 2.0
_LARGE = 3.0  # times the mean target: beyond this, a prediction is one of the large ones
_NEURONS, _SAMPLE_ROWS = 128, 4096  # with and on which the large rows are told from the rest
_RIDGE = 1e-4
_N_STEPS = 20


def balance_totals(
    network: RBFNetwork, loss: Loss, data: Data, deadline: float
) -> tuple[RBFNetwork, np.ndarray]:
    """Return the network with the right totals, and how far its ordinary outputs have moved."""
    order, parts = np.random.default_rng(0).permutation(len(data.rows)), []
    for _, features in _encoded(data, order):
        parts.append(network.predict(features).T)
        if time.time() > deadline:  # the rows that were reached then stand for all
            break
    outputs = np.hstack(parts)
    rows = order[: outputs.shape[1]]
    targets = data.rows.select(rows).coded_targets()
    given, capped = (w[rows] / w[rows].sum() for w in (data.as_read.weights, data.rows.weights))

    first = np.zeros(len(outputs))
    if loss.log_range is not None:
        # A few large predictions can make up most of a total, and their errors are their own. So
        # the constant follows the ordinary rows, and the large ones then make up what is missing.
        means = loss.link(outputs)
        trust = capped * np.minimum(_LARGE / means, 1)
        first = np.log((trust * targets).sum(axis=1).clip(1e-30) / (trust * means).sum(axis=1))
        outputs += first[:, None]
        lever = _lever(network, data, rows, capped * (means - _LARGE).clip(0))
        moves = np.hstack([lever.predict(features).T for _, features in _encoded(data, rows)])
        amounts = _amounts(loss, outputs, moves, targets, capped)
        outputs += amounts[:, None] * moves
        network = _plus(rescale(network, 1.0, first), rescale(lever, amounts, 0.0))

    # A row that outweighs all others would pass its own noise on to every prediction. So capped
    # rows move the constant only as far as chance could have moved it.
    wanted, trusted = (loss.balancing_shift(outputs, targets, own) for own in (given, capped))
    pulls = loss.slopes(outputs, targets, 0.0) * capped
    error = np.linalg.norm(pulls, axis=1) / (loss.curvatures(outputs, targets, 0.0) @ capped)
    last = wanted.clip(trusted - _STANDARD_ERRORS * error, trusted + _STANDARD_ERRORS * error)
    return rescale(network, 1.0, last), first + last


def _encoded(data: Data, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield blocks of rows as `predict` encodes them: training saw other effects of categories."""
    preprocessor, matrix, index = data.preprocessor, data.as_read.matrix, data.as_read.index
    for block in preprocessor.blocks(len(rows)):
        yield block, preprocessor.transform(matrix[index[rows[block]]])


def _lever(network: RBFNetwork, data: Data, rows: np.ndarray, sizes: np.ndarray) -> RBFNetwork:
    """Return the change of the first neurons and the lines that moves large rows, and few others.

    It is the least-squares fit of `sizes`, which has the shape (n_outputs, n_rows).
    """
    some, lines = _first_neurons(network), np.flatnonzero(network.slopes.any(axis=1))

    def terms(features: np.ndarray) -> np.ndarray:
        return np.c_[some.activations(features), features[:, lines], np.ones(len(features))]

    sample = np.vstack([terms(features) for _, features in _encoded(data, rows[:_SAMPLE_ROWS])])
    gram = sample.T @ sample / len(sample) + _RIDGE * np.eye(sample.shape[1])
    large, cross = np.flatnonzero(sizes.any(axis=0)), np.zeros((len(gram), len(sizes)))
    for block, features in _encoded(data, rows[large]):
        cross += terms(features).T @ sizes[:, large[block]].T
    solution, slopes = np.linalg.solve(gram, cross), np.zeros_like(network.slopes)
    weights, slopes[lines], (bias,) = np.split(solution, [len(some.weights), -1])
    return replace(some, weights=weights, slopes=slopes, bias=bias)


def _amounts(
    loss: Loss, outputs: np.ndarray, moves: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return by Newton's method how much of each output's moves makes its total right."""
    amounts, longest = np.zeros(len(outputs)), 1 / (np.abs(moves).max(axis=1) + 1e-30)
    for _ in range(_N_STEPS):
        means = loss.link(outputs + amounts[:, None] * moves)
        gaps, slopes = (targets - means) @ weights, (means * moves) @ weights
        steps = np.divide(gaps, slopes, out=np.zeros_like(gaps), where=slopes > 0)
        amounts += steps.clip(-longest, longest)
    return amounts


def _first_neurons(network: RBFNetwork) -> RBFNetwork:
    names = ("centers", "widths", "tilts", "weights")
    return replace(network, **{name: getattr(network, name)[:_NEURONS] for name in names})


def _plus(network: RBFNetwork, change: RBFNetwork) -> RBFNetwork:
    weights = network.weights.copy()
    weights[: len(change.weights)] += change.weights
    slopes, bias = network.slopes + change.slopes, network.bias + change.bias
    return replace(network, weights=weights, slopes=slopes, bias=bias)
