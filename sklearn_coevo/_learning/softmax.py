"""The classifier's default readout."""

from dataclasses import replace

import numpy as np

from .._rbf.genes import Networks
from .._rbf.kernels import Gradient, Kernel, outputs, predict
from .._rbf.rows import Batch
from .base import Lesson, Readout
from .shaping import Pace, Shaper

# Targets move this far towards the classes' shares, so that logits stay finite.
_SMOOTHING = 0.07
# The cross-entropy's curvature, taken as constant when least squares stands in for it.
_CURVATURE = 0.25


class Softmax(Readout):
    """Outputs are logits: train weights and neurons together on the cross-entropy."""

    batch_rows = 192
    moment_rows = 2048
    first_width = 0.6
    tilted_share = 0.7
    renewal = 0.15
    pace = Pace(
        centers=0.045,
        widths=0.06,
        tilts=0.06,
        weights=0.05,
        relevance=0.035,
        decays=(0.9, 0.98),
    )

    def train(self, networks: Networks, lesson: Lesson) -> None:
        """Train in place."""
        # Start from the weights that best imitate the leader, whichever neurons are new.
        self.moments(networks, lesson).solve_into(networks)
        self._descend(networks, lesson)

    def refit(self, network: Networks, lesson: Lesson) -> None:
        """Train one network on with every row of the lesson: longer if learning paid for long."""
        n_epochs = round(lesson.n_epochs * max(1, lesson.generation / 4))
        self._descend(network, replace(lesson, n_epochs=n_epochs))

    def link(self, values: np.ndarray) -> np.ndarray:
        """Turn logits into probabilities."""
        if values.shape[-2] == 1:
            return sigmoid(values)
        odds = np.exp((values - values.max(axis=-2, keepdims=True)).clip(-30, 0))
        odds /= odds.sum(axis=-2, keepdims=True)
        return odds

    def working_targets(self, batch: Batch, lesson: Lesson) -> np.ndarray:
        """Return the leader's logits, after one Newton step towards the classes."""
        if lesson.leader is None:
            logits = self.as_logits(lesson.mean_targets)[0][:, None]
        else:
            logits = predict(lesson.leader, batch)[0]
        return logits + (_smooth(batch, lesson) - self.link(logits)) / _CURVATURE

    def as_logits(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the logits of the classes' shares, twice: outputs are logits already."""
        rest = 1 - shares if len(shares) == 1 else shares.max()
        logits = np.log(np.maximum(shares, 1e-12) / np.maximum(rest, 1e-12))
        return logits, logits

    def ridge(self, lesson: Lesson) -> float:
        """Return the weight penalty, on the scale of the working targets."""
        return (0.1 + 1.5 * _doubt(lesson)) / _CURVATURE / len(lesson.rows)

    def _descend(self, networks: Networks, lesson: Lesson) -> None:
        doubt = _doubt(lesson)
        pace = replace(self.pace, weight_penalty=0.03 + doubt, tilt_penalty=40 * doubt)
        if not lesson.moves_neurons:
            pace = pace.weights_only()
        shaper = Shaper(networks, pace, lesson.generation, len(lesson.rows))
        batches = lesson.rows.minibatches(self.batch_rows, lesson.n_epochs, lesson.rng)
        # The mean of the later steps is free of most of the minibatches' noise.
        values, bias = np.zeros_like(networks.values), np.zeros_like(networks.bias)
        n_averaged = 0
        for step, batch in enumerate(lesson.in_time(batches)):
            kernel = Kernel.of(networks)
            response = kernel.respond(batch.lifted)
            slopes = self.link(outputs(networks, response.activations))
            slopes -= _smooth(batch, lesson)
            slopes *= batch.weights
            gradient = Gradient(networks, kernel)
            gradient.add(batch, response, slopes)
            shaper.step(gradient.total())
            n_averaged = step + 1 - lesson.n_epochs // 2
            if n_averaged > 0:
                values += (networks.values - values) / n_averaged
                bias += (networks.bias - bias) / n_averaged
        if n_averaged > 0:
            networks.values[:], networks.bias[:] = values, bias


def sigmoid(values: np.ndarray) -> np.ndarray:
    """Return the logistic function, several times as fast as scipy.special.expit does."""
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def _smooth(batch: Batch, lesson: Lesson) -> np.ndarray:
    return batch.targets * (1 - _SMOOTHING) + _SMOOTHING * lesson.mean_targets[:, None]


def _doubt(lesson: Lesson) -> float:
    """Return 0 if the classes can be told apart for certain, and 1 if not at all."""
    if lesson.leader is None:
        return 0.1
    guessing = float(np.mean(lesson.mean_targets * (1 - lesson.mean_targets)))
    return (lesson.noise / guessing) ** 2 if lesson.noise < guessing else 1.0
