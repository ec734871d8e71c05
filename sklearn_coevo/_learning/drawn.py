"""The paper's readout."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .._rbf.genes import Networks, draw_weights
from .._rbf.kernels import Gradient, Kernel, outputs
from .._rbf.rows import Batch, block_rows
from .base import NoiseRidge, Training
from .losses import Loss
from .optimisers import IRpropPlus


@dataclass(frozen=True)
class Drawn(NoiseRidge):
    """Start from random weights, then train everything by iRprop+ on all rows.

    Without learning nothing is fitted: the weights are the evolved ones, and the bias is the
    best constant.
    """

    def start(self, networks: Networks, training: Training) -> None:
        """Draw the weights afresh."""
        networks.bias[:] = training.constant[:, None, None]
        if training.moves_neurons:
            networks.weights[:] = draw_weights(networks.weights.shape, training.rng)

    def train(self, networks: Networks, training: Training) -> None:
        """Train in place."""
        if training.moves_neurons:
            blocks = list(training.rows.blocks(block_rows(len(networks) * networks.n_neurons)))
            epochs = training.in_time(range(training.n_epochs))
            train_by_irprop(networks, blocks, epochs, training.loss)

    def rehearse(self, networks: Networks, training: Training) -> None:
        """Train in full: the drawn weights decide more of the error than the neurons do."""
        self.train(networks, training)

    def work(self, training: Training, rehearsing: bool) -> tuple[int, int]:
        """Return the steps that training takes, and how many rows each neuron meets in all."""
        n_steps = training.n_epochs * training.moves_neurons
        return n_steps, 3 * n_steps * len(training.rows)


def train_by_irprop(
    networks: Networks, blocks: list[Batch], epochs: Iterable[int], loss: Loss
) -> None:
    """Move all parameters in place, once in each epoch."""
    for_values, for_bias = IRpropPlus(networks.values), IRpropPlus(networks.bias)
    for _ in epochs:
        gradient, errors = error_gradient(networks, blocks, loss)
        for_values.step(gradient.values, errors)
        for_bias.step(gradient.bias, errors)
        networks.bound_widths()


def error_gradient(
    networks: Networks, blocks: Iterable[Batch], loss: Loss
) -> tuple[Networks, np.ndarray]:
    """Return the gradient of each network's loss, scaled as by `Loss.gradient`, and that loss."""
    kernel = Kernel.of(networks)
    gradient = Gradient(networks, kernel)
    errors = np.zeros(len(networks))
    for batch in blocks:
        response = kernel.respond(batch.lifted)
        found = outputs(networks, response.activations, batch)
        errors += loss.loss(found, batch.targets) @ batch.weights
        gradient.add(batch, response, loss.gradient(found, batch.targets, 0.0) * batch.weights)
    return gradient.total(), errors
