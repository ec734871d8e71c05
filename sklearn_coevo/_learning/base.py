"""What a readout is given, and what all readouts share."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from .._rbf.genes import Networks
from .._rbf.least_squares import Moments, measure_moments
from .._rbf.rows import Batch, Rows, block_rows

T = TypeVar("T")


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
    moment_rows = 3072
    # What suits this way of learning: the first widths, relative to the distance between rows;
    # the share of first neurons with a tilt; the share of a network that guided breeding renews.
    first_width = 1.0
    tilted_share = 0.5
    renewal = 0.3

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
        return 1.7 * (max(lesson.noise, 1e-9) / 0.2) ** 0.9 / len(lesson.rows)

    def moments(self, networks: Networks, lesson: Lesson) -> Moments:
        """Return the networks' moments on a sample of the lesson's rows."""
        return self._moments(networks, lesson, lesson.rows.sample(self.moment_rows, lesson.rng))

    def _moments(self, networks: Networks, lesson: Lesson, rows: Rows) -> Moments:
        size = block_rows(len(networks) * networks.n_neurons)
        blocks = lesson.in_time(rows.blocks(size), at_least=1 + self.moment_rows // size)
        return measure_moments(
            networks, blocks, lambda batch: self.working_targets(batch, lesson), self.ridge(lesson)
        )
