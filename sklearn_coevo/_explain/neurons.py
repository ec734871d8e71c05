"""Explanations by neuron."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._rbf.network import RBFNetwork


class Explanation(NamedTuple):
    """The neurons that drive each row's output, strongest first.

    ``bias + contributions.sum(axis=1) + rest`` is the output before any link: the prediction of
    a regressor (its logarithm under a loss with a log link), or a classifier's decision
    function. Where that has one dimension, there is no output axis.

    Attributes
    ----------
    neurons : ndarray of shape (n_samples, n_top)
        Row numbers in ``centers_`` and ``network_``.
    centers : ndarray of shape (n_samples, n_top, n_features)
        Where they respond most, among the values that can occur, in the user's columns and units.
        A column that hardly moves a neuron holds NaN, or None if it is not a plain number.
    contributions : ndarray of shape (n_samples, n_top) or (n_samples, n_top, n_outputs)
        Activation times weight.
    rest : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        The sum over all other neurons, and the linear part. It also holds what a log link cuts
        off at its bounds, and what a quantile loss adds in a far tail.
    bias : float or ndarray of shape (n_outputs,)
        The constant.
    """

    neurons: np.ndarray
    centers: np.ndarray
    contributions: np.ndarray
    rest: np.ndarray
    bias: np.ndarray | float


Explanation.__module__ = "sklearn_coevo"  # a pickle names the class by its public place


def strongest(
    network: RBFNetwork, features: np.ndarray, n_top: int
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield, block by block, the strongest neurons, their contributions and the rest."""
    sizes = np.hypot.reduce(np.abs(network.weights), axis=1)
    for block in network._blocks(len(features)):
        activations = network.activations(features[block])
        weakness = -activations * sizes
        neurons = np.argpartition(weakness, min(n_top, len(sizes)) - 1, axis=1)[:, :n_top]
        order = np.take_along_axis(weakness, neurons, axis=1).argsort(axis=1)
        neurons = np.take_along_axis(neurons, order, axis=1)
        top = np.take_along_axis(activations, neurons, axis=1)
        np.put_along_axis(activations, neurons, 0, axis=1)
        rest = activations @ network.weights + features[block] @ network.slopes
        yield neurons, top[:, :, None] * network.weights[neurons], rest
