"""What a readout is given, and what all readouts share."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np

from .._rbf.genes import Networks
from .._rbf.kernels import Kernel, predict
from .._rbf.least_squares import Moments, Ridge, measure_moments, products
from .._rbf.rows import Batch, Rows, block_rows
from .losses import Loss


@dataclass(frozen=True)
class Training:
    """What the networks of one generation learn from, and for how long."""

    rows: Rows
    loss: Loss
    constant: np.ndarray  # the best constant outputs
    n_epochs: int
    moves_neurons: bool  # False: centres, widths and tilts stay as they are
    age: int  # the earlier generations whose learning the networks have inherited
    noise: float  # the lowest validation error so far, which estimates the target's noise
    unexplained: float  # the same, as a share of the constant's error
    leader: Networks | None  # the best trained network of the previous generation
    deadline: float
    rng: np.random.Generator

    def in_time[T](self, steps: Iterable[T], at_least: int = 1) -> Iterator[T]:
        """Yield the steps until the deadline passes."""
        for n_done, step in enumerate(steps):
            if n_done >= at_least and time.time() > self.deadline:
                return
            yield step

    def constrain(self, networks: Networks) -> None:
        """Make the networks meet the monotone constraints, if there are any."""
        if self.rows.monotone:
            self.rows.monotone.project(networks)

    def outputs(self, networks: Networks | None, batch: Batch) -> np.ndarray:
        """Return the networks' outputs, or the constant's in place of None."""
        if networks is None:
            return np.broadcast_to(self.constant[:, None], (1, *batch.targets.shape))
        return predict(networks, batch)


@dataclass(frozen=True)
class Readout(ABC):
    """A way to train networks."""

    moment_rows: int  # least-squares statistics come from at most this many rows in a generation
    batch_rows: int
    fits_trend: ClassVar[bool] = True  # it can fit a linear part beside the neurons

    def start(self, networks: Networks, training: Training) -> None:  # noqa: B027
        """Make the random choices that training starts from, so that it can be rehearsed."""

    @abstractmethod
    def train(self, networks: Networks, training: Training) -> Moments | None:
        """Train in place. Return the trained networks' moments if they are at hand."""

    def rehearse(self, networks: Networks, training: Training) -> Moments | None:
        """Like `train`, as cheaply as still tells the better networks from the worse."""
        moments = self.moments(networks, training)
        moments.solve_into(networks)
        return moments

    def work(self, training: Training, rehearsing: bool) -> tuple[int, int]:
        """Return the steps that training takes, and how many rows each neuron meets in all."""
        n_steps, n_rows = (
            training.n_epochs * training.moves_neurons * (not rehearsing),
            len(training.rows),
        )
        return n_steps, 3 * n_steps * min(n_rows, self.batch_rows) + 2 * min(
            n_rows, self.moment_rows
        )

    def refit(self, network: Networks, training: Training, unseen: float) -> None:
        """Fit one network again, to all the rows, of which the share `unseen` is new to it."""
        self._solve_last(network, training, network)

    def least_squares(
        self, training: Training, near: Networks | None, batch: Batch
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the targets and row weights that stand in for the loss, near some networks."""
        if training.loss.is_quadratic:
            return training.loss.exact_outputs(batch.targets), batch.weights
        return training.loss.newton(training.outputs(near, batch), batch, training.noise)

    @abstractmethod
    def ridge(self, training: Training) -> Ridge:
        """Return the penalties of that least-squares problem."""

    def moments(self, networks: Networks, training: Training) -> Moments:
        """Return the networks' moments on a sample of the rows."""
        rows = training.rows.sample(self.moment_rows, training.rng)
        return self._moments(networks, training, rows, training.leader)

    def _solve(
        self,
        networks: Networks,
        training: Training,
        rows: Rows,
        near: Networks | None,
        n_steps: int,
    ) -> Moments:
        """Find the weights by Newton steps from some networks, and return the last moments."""
        if training.loss.is_quantile and networks.layout.n_outputs > 1:
            for _ in range(n_steps):
                self._solve_each_output(networks, training, rows, near)
                near = networks
            return self._moments(networks, training, rows, near)
        for _ in range(1 if training.loss.is_quadratic else n_steps):
            moments = self._moments(networks, training, rows, near)
            moments.solve_into(networks)
            near = networks
        return moments

    def _solve_each_output(
        self, networks: Networks, training: Training, rows: Rows, near: Networks | None
    ) -> None:
        """Take a Newton step with a curvature, and so a Gram matrix, for each output.

        Near a quantile's corner the curvature is high. If it were shared, a row that fits one
        output would hardly move in another, however far off it is there.
        """
        loss, ridge, kernel = training.loss, self.ridge(training), Kernel.of(networks)
        each = [slice(k, k + 1) for k in range(networks.layout.n_outputs)]
        sums = np.zeros(())
        for batch in _blocks(networks, training, rows):
            activations = kernel.respond(batch.lifted).activations
            found = training.outputs(near, batch)
            targets, weights = loss.newton(found, batch, training.noise, shared=False)
            parts = [
                products(activations, batch.trend, targets[:, k], weights[:, k], ridge)
                for k in each
            ]
            sums = sums + np.array(parts)
        for k, own in zip(each, sums.astype(parts[0].dtype), strict=True):
            Moments.from_products(own, networks.n_neurons, ridge.of(k)).solve_into(networks, k)

    def _solve_last(self, network: Networks, training: Training, near: Networks | None) -> None:
        sharp = replace(training, loss=training.loss.sharpened())
        self._solve(network, sharp, training.rows, near, n_steps=5)

    def _moments(
        self, networks: Networks, training: Training, rows: Rows, near: Networks | None
    ) -> Moments:
        problem = partial(self.least_squares, training, near)
        return measure_moments(
            networks, _blocks(networks, training, rows), problem, self.ridge(training)
        )


def _blocks(networks: Networks, training: Training, rows: Rows) -> Iterator[Batch]:
    size = block_rows(len(networks) * networks.n_neurons)
    return training.in_time(rows.blocks(size), at_least=1 + 2048 // size)


@dataclass(frozen=True)
class NoiseRidge(Readout):
    """A readout whose penalty follows the noise: the more of it, the smaller the weights."""

    ridge_scale: float
    ridge_power: float
    coef_ridge: float = field(default=1.0, kw_only=True)  # below 1, lines come before neurons

    def ridge(self, training: Training) -> Ridge:
        """Return the penalties on the squared weights and the trend's coefficients."""
        noise, n_rows = max(training.noise, 1e-9), training.rows.n_effective
        on_weights = self.ridge_scale * noise**self.ridge_power
        factors = training.loss.ridge_factors()
        return Ridge(
            weights=on_weights / n_rows,
            coef=self.coef_ridge * noise / n_rows,
            factors=None if factors is None else factors**self.ridge_power,
            monotone=training.rows.monotone,
        )
