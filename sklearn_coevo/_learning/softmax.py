"""The classifier's default readout."""

from dataclasses import dataclass, replace

import numpy as np

from .._rbf.genes import Networks
from .._rbf.kernels import Gradient, Kernel, outputs
from .._rbf.least_squares import Ridge
from .._rbf.rows import Batch
from .base import Readout, Training
from .steps import LateMean, PenalisedAdam, Penalties, StepSizes

# The log loss's greatest curvature, taken as constant when least squares stands in for it.
_CURVATURE = 0.25


@dataclass(frozen=True)
class Softmax(Readout):
    """Train weights and neurons together on the log loss, by Adam on minibatches."""

    fits_trend = False  # the linear model has its own share of the logits

    sizes: StepSizes
    # Targets move towards the classes' shares, so that logits stay finite. That raises every small
    # probability, so it fades with the rows, as a fixed number of imagined ones would.
    smoothing: float
    smoothing_halved_at: float  # rows
    # Penalties grow with the unexplained share of the loss: each is (at none, added at all).
    weight_penalty: tuple[float, float]
    start_penalty: tuple[float, float]
    tilt_penalty: float
    penalty_power: float

    def train(self, networks: Networks, training: Training) -> None:
        """Train in place."""
        # Start from the weights that best imitate the leader, whichever neurons are new.
        self.moments(networks, training).solve_into(networks)
        self._descend(networks, training)

    def refit(self, network: Networks, training: Training, unseen: float) -> None:
        """Train one network on with all the rows: longer if learning paid for long."""
        n_epochs = round(training.n_epochs * max(1, (training.age + 1) * max(0.25, unseen)))
        self._descend(network, replace(training, n_epochs=n_epochs))

    def least_squares(
        self, training: Training, near: Networks | None, batch: Batch
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the logits of `near`, after one cautious Newton step towards the classes."""
        logits = training.outputs(near, batch)
        kept, added = self._smoothing(training)
        gradient = training.loss.gradient(logits, batch.targets * kept + added, training.noise)
        return logits - gradient / _CURVATURE, batch.weights

    def ridge(self, training: Training) -> Ridge:
        """Return the penalties, on the scale of those targets."""
        unit = 1 / _CURVATURE / training.rows.n_effective
        on_weights = unit * self._grown(self.start_penalty, training)
        return Ridge(on_weights, unit, monotone=training.rows.monotone)

    def _grown(self, penalty: tuple[float, float], training: Training) -> float:
        return penalty[0] + penalty[1] * training.unexplained**self.penalty_power

    def _smoothing(self, training: Training) -> tuple[float, np.ndarray]:
        """Return the factor on the coded targets, and what is then added to them."""
        shares = training.loss.inverse_link(training.constant[:, None])
        smoothing = float(
            self.smoothing / (1 + training.rows.n_effective / self.smoothing_halved_at)
        )
        return 1 - smoothing, smoothing * shares

    def _descend(self, networks: Networks, training: Training) -> None:
        on_tilts = self._grown((0, self.tilt_penalty), training)
        penalties = Penalties(0, on_tilts, self._grown(self.weight_penalty, training))
        adam = PenalisedAdam(networks, self.sizes, penalties, training)
        batches = training.rows.minibatches(self.batch_rows, training.n_epochs, training.rng)
        mean = LateMean(networks, training.n_epochs)
        kept, added = self._smoothing(training)
        for batch in training.in_time(batches):
            kernel = Kernel.of(networks)
            response = kernel.respond(batch.lifted)
            logits = outputs(networks, response.activations, batch)
            by_outputs = training.loss.gradient(
                logits, batch.targets * kept + added, training.noise
            )
            by_outputs *= batch.weights
            gradient = Gradient(networks, kernel)
            gradient.add(batch, response, by_outputs)
            adam.step(gradient.total())
            mean.add()
        mean.apply()
        training.constrain(networks)
