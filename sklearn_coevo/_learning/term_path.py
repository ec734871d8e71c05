"""Takes a network apart term by term, a term being a neuron or a straight line."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._rbf.genes import Networks
from .._rbf.rows import Rows, Trend
from .base import Training
from .marquardt import Marquardt

# A line is easier to read than a neuron, and carries a trend on: at equal use, the neuron goes.
_LINE_BONUS = 1.5


def term_path(
    network: Networks, training: Training, readout: Marquardt, most: int
) -> Iterator[tuple[Networks, Rows]]:
    """Yield the network with `most` terms, with one fewer and so on, each with its rows' trend.

    The term of least marginal use goes first, and the others learn to stand in for it.
    """
    while True:
        n_neurons, trend = network.n_neurons, training.rows.trend
        if n_neurons + len(trend) <= most:
            readout.polish(network, training)
            yield network, training.rows
        if not n_neurons + len(trend):
            return
        moments = readout.moments(network, replace(training, leader=network))
        inverse = np.linalg.inv(moments.terms[0] + np.diag(moments.ridge[0]))
        moments.solve_into(network)
        uses = np.square(np.hstack([network.weights[0], network.coef[0]])).sum(axis=0)
        uses /= inverse.diagonal()
        uses[n_neurons:] *= _LINE_BONUS
        kept = np.arange(len(uses)) != uses.argmin()
        neurons, lines = kept[:n_neurons], kept[n_neurons:]
        rows = replace(training.rows, trend=Trend(trend.features[lines], trend.scales[lines]))
        training = replace(training, rows=rows)
        values, coef = network.values.compress(neurons, axis=2), network.coef[:, :, lines]
        network = Networks(network.layout, values, network.bias.copy(), coef)
        moments.of_terms(kept).solve_into(network)
