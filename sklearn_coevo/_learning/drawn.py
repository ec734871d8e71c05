"""The paper's readout."""

from collections.abc import Iterable

import numpy as np

from .._rbf.genes import Networks, draw_weights
from .._rbf.kernels import Gradient, Kernel, outputs
from .._rbf.rows import Batch, block_rows
from .base import Lesson, Readout
from .optimisers import IRpropPlus


class Drawn(Readout):
    """Draw the weights afresh, then train everything by iRprop+ on all rows.

    Without learning nothing is fitted: the weights are the evolved ones, and the bias is the
    target's mean.
    """

    def train(self, networks: Networks, lesson: Lesson) -> None:
        """Train in place."""
        networks.bias[:] = lesson.mean_targets[:, None, None]
        if not lesson.moves_neurons:
            return
        blocks = list(lesson.rows.blocks(block_rows(len(networks) * networks.n_neurons)))
        networks.weights[:] = draw_weights(networks.weights.shape, lesson.rng)
        train_by_irprop(networks, blocks, lesson.in_time(range(lesson.n_epochs)))


def train_by_irprop(networks: Networks, blocks: list[Batch], epochs: Iterable[int]) -> None:
    """Move all parameters in place, once in each epoch."""
    for_values, for_bias = IRpropPlus(networks.values), IRpropPlus(networks.bias)
    for _ in epochs:
        gradient, errors = error_gradient(networks, blocks)
        for_values.step(gradient.values, errors)
        for_bias.step(gradient.bias, errors)
        networks.bound_widths()


def error_gradient(networks: Networks, blocks: Iterable[Batch]) -> tuple[Networks, np.ndarray]:
    """Return the gradient of half of each network's squared error, and that squared error."""
    kernel = Kernel.of(networks)
    gradient = Gradient(networks, kernel)
    errors = np.zeros(len(networks))
    for batch in blocks:
        response = kernel.respond(batch.lifted)
        residuals = outputs(networks, response.activations) - batch.targets
        slopes = residuals * batch.weights
        errors += np.einsum("pkn,pkn->p", slopes, residuals)
        gradient.add(batch, response, slopes)
    return gradient.total(), errors
