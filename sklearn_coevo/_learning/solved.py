"""The regressor's default readout."""

from dataclasses import dataclass, replace

import numpy as np

from .._rbf.genes import Networks
from .._rbf.kernels import Gradient, Kernel, outputs
from .._rbf.least_squares import Moments, Ridge, products
from .._rbf.rows import Batch
from .base import NoiseRidge, Training
from .steps import LateMean, PenalisedAdam, Penalties, StepSizes


@dataclass(frozen=True)
class Solved(NoiseRidge):
    """Solve for ridge weights at every step, and move only the neurons by their gradient.

    If the loss is not quadratic, each solve is a Newton step from the networks of the last.
    """

    sizes: StepSizes
    penalties: Penalties
    catching_up: float  # the refit's steps, relative to the run's, if all rows were new

    def train(self, networks: Networks, training: Training) -> Moments:
        """Train in place, and return the trained networks' moments."""
        near = self._descend(networks, training, training.leader)
        sample = training.rows.sample(self.moment_rows, training.rng)
        return self._solve(networks, training, sample, near, n_steps=2)

    def refit(self, network: Networks, training: Training, unseen: float) -> None:
        """Train on, longer the more rows are new, and solve on all the rows."""
        share = self.catching_up * unseen**0.5
        n_epochs = round(share * training.n_epochs * (training.age + 1))
        near = self._descend(network, replace(training, n_epochs=n_epochs), network.copy())
        self._solve_last(network, training, near)

    def _descend(
        self, networks: Networks, training: Training, near: Networks | None
    ) -> Networks | None:
        """Move the neurons, and return the networks as they were when last solved."""
        if training.moves_neurons and training.n_epochs and networks.layout.n_features:
            adam = PenalisedAdam(networks, self.sizes, self.penalties, training)
            batches = training.rows.minibatches(self.batch_rows, training.n_epochs, training.rng)
            mean = LateMean(networks, training.n_epochs)
            for batch in training.in_time(batches):
                problem = self.least_squares(training, near, batch)
                gradient = solve_for_gradient(networks, batch, *problem, self.ridge(training))
                near = networks.copy()
                adam.step(gradient)
                mean.add()
            if len(training.rows) > self.batch_rows:  # whole batches have no noise to average out
                mean.apply()
                training.constrain(networks)
        return near


def solve_for_gradient(
    networks: Networks, batch: Batch, targets: np.ndarray, weights: np.ndarray, ridge: Ridge
) -> Networks:
    """Give the networks their ridge weights, and return the gradient of their loss.

    The loss is the negative log likelihood of a row, against which penalties have a fixed scale.
    """
    kernel = Kernel.of(networks)
    response = kernel.respond(batch.lifted)
    sums = products(response.activations, batch.trend, targets, weights, ridge)
    Moments.from_products(sums, networks.n_neurons, ridge).solve_into(networks)
    residuals = outputs(networks, response.activations, batch) - targets
    by_outputs = residuals * weights
    errors = np.einsum("pkn,pkn->p", by_outputs, residuals) / networks.layout.n_outputs + 1e-12
    by_outputs /= errors[:, None, None]
    gradient = Gradient(networks, kernel)
    gradient.add(batch, response, by_outputs)
    return gradient.total()
