"""The three ways in which networks get their output weights and learn their shapes."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from .._rbf.genes import Networks
from .._rbf.kernels import Gradient, Kernel, outputs, predict
from .._rbf.least_squares import Moments, measure_moments, products
from .._rbf.rows import Batch, Rows, block_rows, lift
from .optimisers import IRpropPlus
from .shaping import Pace, Shaper

T = TypeVar("T")
import os, json
K = json.loads(os.environ.get("K", "{}")).get


@dataclass(frozen=True)
class Lesson:
    """What the networks of one generation learn from, and for how long."""

    rows: Rows
    mean_targets: np.ndarray  # for a classifier, the classes' shares
    n_epochs: int
    moves_neurons: bool  # False: centres, widths and tilts stay as they are
    generation: int
    noise: float  # the lowest validation error so far, which estimates the target's noise
    leader: Networks | None  # the best trained network of the previous generation
    deadline: float
    rng: np.random.Generator

    def in_time(self, steps: Iterable[T], at_least: int = 1) -> Iterator[T]:
        """Yield the steps until the deadline passes."""
        for n_done, step in enumerate(steps):
            if n_done >= at_least and time.time() > self.deadline:
                return
            yield step


class Readout(ABC):
    """A way to train networks. The base class is for squared error."""

    # Least-squares statistics come from at most this many rows in each generation.
    moment_rows = K("mrows", 4096)

    @abstractmethod
    def train(self, networks: Networks, lesson: Lesson) -> Moments | None:
        """Train in place. Return the trained networks' moments if they are at hand."""

    def refit(self, network: Networks, lesson: Lesson) -> None:
        """Fit one network's weights again, to every row of the lesson."""
        self._moments(network, lesson, lesson.rows).solve_into(network)

    def link(self, values: np.ndarray) -> np.ndarray:
        """Turn outputs into predictions of the coded targets."""
        return values

    def as_logits(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return an output that says nothing about the class, and the logits that it stands for."""
        return np.full_like(shares, 0.5), np.zeros_like(shares)

    def working_targets(self, batch: Batch, lesson: Lesson) -> np.ndarray:
        """Return targets whose least-squares fit stands in for this readout's loss."""
        return batch.targets

    def ridge(self, lesson: Lesson) -> float:
        """Return the penalty on the squared weights, which follows the noise."""
        if K("evid", 0) and lesson.leader is not None:
            size = float(np.square(lesson.leader.weights).mean())
            return K("evid") * max(lesson.noise, 1e-9) / min(max(size, 0.01), 30) / len(lesson.rows)
        return K("lam", 1.3) * (max(lesson.noise, 1e-9) / 0.2) ** K("lampow", 0.7) / len(lesson.rows)

    def moments(self, networks: Networks, lesson: Lesson) -> Moments:
        """Return the networks' moments on a sample of the lesson's rows."""
        return self._moments(networks, lesson, lesson.rows.sample(self.moment_rows, lesson.rng))

    def _moments(self, networks: Networks, lesson: Lesson, rows: Rows) -> Moments:
        size = block_rows(len(networks) * networks.n_neurons)
        blocks = lesson.in_time(rows.blocks(size), at_least=1 + self.moment_rows // size)
        return measure_moments(
            networks, blocks, lambda batch: self.working_targets(batch, lesson), self.ridge(lesson)
        )


class Drawn(Readout):
    """The paper's: draw the weights afresh, then train everything by iRprop+ on all rows.

    Without learning nothing is fitted: the weights are the evolved ones, and the bias is the
    target's mean.
    """

    def train(self, networks: Networks, lesson: Lesson) -> None:
        """Train in place."""
        networks.bias[:] = lesson.mean_targets[:, None, None]
        if not lesson.moves_neurons:
            return
        blocks = list(lesson.rows.blocks(block_rows(2 * len(networks) * networks.n_neurons)))
        networks.weights[:] = draw_weights(networks.weights.shape, lesson.rng)
        for_values, for_bias = IRpropPlus(networks.values), IRpropPlus(networks.bias)
        for _ in lesson.in_time(range(lesson.n_epochs)):
            gradient, errors = error_gradient(networks, blocks)
            for_values.step(gradient.values, errors)
            for_bias.step(gradient.bias, errors)
            networks.bound_widths()


def draw_weights(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Return random output weights."""
    return rng.uniform(-K("w0", 0.1), K("w0", 0.1), shape)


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


class Solved(Readout):
    """Solve for ridge weights at every step, and move only the neurons by their gradient."""

    batch_rows = K("B", 1280)
    pace = Pace(
        centers=K("lr", 0.12),
        widths=K("lr", 0.12) * K("rw", 1.8),
        tilts=K("lr", 0.12) * K("rt", 0.6),
        weights=0.0,
        relevance=K("rel", 0.06),
        slowing=K("slow", 0.1),
        decays=(K("b1", 0.55), K("b2", 0.9)),
        sharpness_penalty=K("l1", 0.3),
        tilt_penalty=K("td", 12.0),
        weight_penalty=0.0,
        tie=K("tie", 0.0),
    )

    def train(self, networks: Networks, lesson: Lesson) -> Moments:
        """Train in place, and return the trained networks' moments."""
        if lesson.moves_neurons:
            shaper = Shaper(networks, self.pace, lesson.generation, len(lesson.rows))
            batches = lesson.rows.minibatches(self.batch_rows, lesson.n_epochs, lesson.rng)
            for batch in lesson.in_time(batches):
                shaper.step(self._gradient(networks, batch, self.ridge(lesson)))
        moments = self.moments(networks, lesson)
        moments.solve_into(networks)
        return moments

    @staticmethod
    def _gradient(networks: Networks, batch: Batch, ridge: float) -> Networks:
        kernel = Kernel.of(networks)
        response = kernel.respond(batch.lifted)
        sums = products(response.activations, batch.targets, batch.weights, ridge)
        Moments.from_products(sums, networks.n_neurons, ridge).solve_into(networks)
        residuals = outputs(networks, response.activations) - batch.targets
        slopes = residuals * batch.weights
        # Dividing by the error gives a log likelihood, against which penalties have a fixed scale.
        errors = np.einsum("pkn,pkn->p", slopes, residuals) / networks.layout.n_outputs
        slopes /= errors[:, None, None] + 1e-12
        gradient = Gradient(networks, kernel)
        gradient.add(batch, response, slopes)
        return gradient.total()


class Softmax(Readout):
    """Outputs are logits: train weights and neurons together on the cross-entropy."""

    batch_rows = K("cB", 256)
    moment_rows = K("cmrows", 2048)
    smoothing = K("smooth", 0.05)
    # The cross-entropy's curvature, taken as constant when least squares stands in for it.
    curvature = K("curv", 0.25)
    pace = Pace(
        centers=K("clr", 0.03),
        widths=K("clr", 0.03) * K("crw", 1.0),
        tilts=K("clr", 0.03) * K("crt", 1.0),
        weights=K("cwlr", 0.05),
        relevance=K("crel", 0.01),
        slowing=K("cslow", 0.1),
        decays=(K("cb1", 0.9), K("cb2", 0.98)),
        sharpness_penalty=K("cl1", 0.0),
        tilt_penalty=K("ctd", 0.0),
        weight_penalty=K("cwd", 0.1),
        tie=K("ctie", 0.0),
    )

    def train(self, networks: Networks, lesson: Lesson) -> None:
        """Train in place."""
        # Start from the weights that best imitate the leader, whichever neurons are new.
        self.moments(networks, lesson).solve_into(networks)
        self._descend(networks, lesson, lesson.moves_neurons)

    def refit(self, network: Networks, lesson: Lesson) -> None:
        """Train one network's weights on, with every row of the lesson."""
        self._descend(network, lesson, moves_neurons=K("refitmove", False))

    def link(self, values: np.ndarray) -> np.ndarray:
        """Turn logits into probabilities."""
        if values.shape[-2] == 1:
            return 0.5 + 0.5 * np.tanh(0.5 * values)
        odds = np.exp((values - values.max(axis=-2, keepdims=True)).clip(-30, 0))
        odds /= odds.sum(axis=-2, keepdims=True)
        return odds

    def working_targets(self, batch: Batch, lesson: Lesson) -> np.ndarray:
        """Return the leader's logits, after one Newton step towards the classes."""
        if lesson.leader is None:
            logits = self.as_logits(lesson.mean_targets)[0][:, None]
        else:
            logits = predict(lesson.leader, batch)[0]
        return logits + (self._smooth(batch, lesson) - self.link(logits)) / self.curvature

    def as_logits(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the logits of the classes' shares, twice: outputs are logits already."""
        rest = 1 - shares if len(shares) == 1 else shares.max()
        logits = np.log(np.maximum(shares, 1e-12) / np.maximum(rest, 1e-12))
        return logits, logits

    def ridge(self, lesson: Lesson) -> float:
        """Return the weight penalty, on the scale of the working targets."""
        return K("cridge", 0.1) / self.curvature / len(lesson.rows)

    def _smooth(self, batch: Batch, lesson: Lesson) -> np.ndarray:
        return batch.targets * (1 - self.smoothing) + self.smoothing * lesson.mean_targets[:, None]

    def _descend(self, networks: Networks, lesson: Lesson, moves_neurons: bool) -> None:
        pace = self.pace if moves_neurons else self.pace.weights_only()
        shaper = Shaper(networks, pace, lesson.generation, len(lesson.rows))
        batches = lesson.rows.minibatches(self.batch_rows, lesson.n_epochs, lesson.rng)
        # The mean of the later steps is free of most of the minibatches' noise.
        values, bias = networks.values.copy(), networks.bias.copy()
        for step, batch in enumerate(lesson.in_time(batches)):
            kernel = Kernel.of(networks)
            if K("noise", 0):
                x = batch.features
                x = x + (lesson.rng.random(x.shape, dtype=np.float32) - 0.5) * np.float32(3.46 * K("noise") * (500 / len(lesson.rows)) ** 0.3 * min(1, len(x) / 16) ** 0.5)
                batch = Batch(lift(x.T), batch.targets, batch.weights)
            response = kernel.respond(batch.lifted)
            slopes = self.link(outputs(networks, response.activations))
            slopes -= self._smooth(batch, lesson)
            slopes *= batch.weights
            gradient = Gradient(networks, kernel)
            gradient.add(batch, response, slopes)
            shaper.step(gradient.total())
            n_averaged = step + 1 - int(lesson.n_epochs * K("avg", 0.5))
            if n_averaged > 0:
                values += (networks.values - values) / n_averaged
                bias += (networks.bias - bias) / n_averaged
        networks.values[:], networks.bias[:] = values, bias


READOUTS: dict[str, Readout] = {"drawn": Drawn(), "solved": Solved(), "softmax": Softmax()}
