"""Makes a fitted model's predictions add up to the weighted targets of its training rows.

Penalties, capped weights, and means over islands taken before the link all move these totals.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._inputs.data import Data
from .._learning.losses import Loss
from .._rbf.network import RBFNetwork, rescale, with_neurons

_STANDARD_ERRORS = 2.0
_LARGE = 3.0  # times the mean target: beyond this, a prediction is one of the large ones
_NEURONS, _SAMPLE_ROWS = 128, 4096  # with and on which the large rows are told from the rest
_RIDGE = 1e-4
_N_STEPS = 20


def balance_totals(
    network: RBFNetwork, loss: Loss, data: Data, deadline: float
) -> tuple[RBFNetwork, np.ndarray]:
    """Return the network with the right totals, and how far its ordinary outputs have moved."""
    parts: list[np.ndarray] = []
    for _, features in _encoded(data, np.arange(len(data.rows))):
        if parts and time.time() > deadline:  # a part of the rows may hold none of the rare events
            return network, np.zeros_like(network.bias)
        parts.append(network.predict(features).T)
    outputs, targets = np.hstack(parts), data.rows.coded_targets()

    shift = np.zeros_like(network.bias)
    if loss.log_range is not None and not data.rows.constraints:
        # A few large predictions can make up most of a total, and their errors are their own. So
        # the constant follows the ordinary rows, and the large ones then make up what is missing.
        # That changes weights, which under monotone constraints must keep their signs.
        shift = _shift_of_ordinary_rows(loss.inverse_link(outputs), targets, data.rows.weights)
        network, outputs = rescale(network, 1.0, shift), outputs + shift[:, None]
        network, outputs = _correct_large_rows(network, loss, data, outputs, targets)
    rest = _bounded_shift(loss, data, outputs, targets)
    return rescale(network, 1.0, rest), shift + rest


def _encoded(data: Data, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield blocks of rows as `predict` encodes them: training saw other effects of categories."""
    preprocessor, matrix, index = data.preprocessor, data.as_read.matrix, data.as_read.index
    for block in preprocessor.blocks(len(rows)):
        yield block, preprocessor.transform(matrix[index[rows[block]]])


def _bounded_shift(loss: Loss, data: Data, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the shift that makes the totals right, as far as chance could have moved the constant.

    The bound only acts on a row whose weight is capped. With its full weight, such a row would
    pass its own noise on to every prediction.
    """
    capped = data.rows.weights
    full_shift = loss.balancing_shift(outputs, targets, data.as_read.weights)
    capped_shift = loss.balancing_shift(outputs, targets, capped)
    gradients = loss.gradient(outputs, targets, 0.0) * capped
    mean_hessian = loss.hessian(outputs, targets, 0.0) @ capped
    reach = _STANDARD_ERRORS * np.linalg.norm(gradients, axis=1) / mean_hessian
    return full_shift.clip(capped_shift - reach, capped_shift + reach)


def _shift_of_ordinary_rows(
    means: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the log ratio of the totals, in which no prediction counts as more than `_LARGE`."""
    weights = weights * np.minimum(_LARGE / means, 1)
    return np.log((weights * targets).sum(axis=1).clip(1e-30) / (weights * means).sum(axis=1))


def _correct_large_rows(
    network: RBFNetwork, loss: Loss, data: Data, outputs: np.ndarray, targets: np.ndarray
) -> tuple[RBFNetwork, np.ndarray]:
    """Return the network and its outputs once its large predictions have made the totals right."""
    weights = data.rows.weights
    change = _fit_change(network, data, weights * (loss.inverse_link(outputs) - _LARGE).clip(0))
    everything = _encoded(data, np.arange(len(weights)))
    moves = np.hstack([change.predict(features).T for _, features in everything])

    # Newton's method finds how much of the change each output needs. No step moves a row by over 1.
    amounts, longest = np.zeros(len(outputs)), 1 / (np.abs(moves).max(axis=1) + 1e-30)
    for _ in range(_N_STEPS):
        means = loss.inverse_link(outputs + amounts[:, None] * moves)
        gaps, derivatives = (targets - means) @ weights, (means * moves) @ weights
        steps = np.divide(gaps, derivatives, out=np.zeros_like(gaps), where=derivatives > 0)
        amounts += steps.clip(-longest, longest)
    return _plus(network, rescale(change, amounts, 0.0)), outputs + amounts[:, None] * moves


def _fit_change(network: RBFNetwork, data: Data, sizes: np.ndarray) -> RBFNetwork:
    """Return the change of the first neurons and the lines that moves large rows, and few others.

    It is the least-squares fit of `sizes`, which has the shape (n_outputs, n_rows).
    """
    some = with_neurons(network, slice(_NEURONS))
    lines = np.flatnonzero(network.slopes.any(axis=1))

    def terms(features: np.ndarray) -> np.ndarray:
        return np.c_[some.activations(features), features[:, lines], np.ones(len(features))]

    drawn = data.rows.sample(_SAMPLE_ROWS, np.random.default_rng(0)).index
    sample = np.vstack([terms(features) for _, features in _encoded(data, drawn)])
    gram = sample.T @ sample / len(sample) + _RIDGE * np.eye(sample.shape[1])
    large, cross = np.flatnonzero(sizes.any(axis=0)), np.zeros((len(gram), len(sizes)))
    for block, features in _encoded(data, large):
        cross += terms(features).T @ sizes[:, large[block]].T
    solution, coef = np.linalg.solve(gram, cross), np.zeros_like(network.slopes)
    weights, coef[lines], (bias,) = np.split(solution, [len(some.weights), -1])
    return replace(some, weights=weights, slopes=coef, bias=bias)


def _plus(network: RBFNetwork, change: RBFNetwork) -> RBFNetwork:
    weights = network.weights.copy()
    weights[: len(change.weights)] += change.weights
    coef, bias = network.slopes + change.slopes, network.bias + change.bias
    return replace(network, weights=weights, slopes=coef, bias=bias)
