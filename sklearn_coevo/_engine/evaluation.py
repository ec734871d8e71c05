"""From genes to fitness: the one seam between evolution and the data."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from .._evolution.generation import Outcome
from .._evolution.guided import Chooser
from .._evolution.populations import checked_credit, fitness_of
from .._learning.base import Lesson, Readout
from .._rbf.genes import Layout, Networks
from .._rbf.kernels import predict, squared_errors
from .._rbf.least_squares import measure_moments, select_forward
from .._rbf.rows import Rows, block_rows
from ..credit import CreditStrategy, TrainedNetworks


@dataclass
class Evaluation:
    """One generation's true evaluations. It remembers the best network that it has trained."""

    layout: Layout
    readout: Readout
    credit: CreditStrategy
    lesson: Lesson
    validation: Rows
    writes_back: bool
    leader: Networks | None = None
    leader_error: float = np.inf
    _results: list[tuple[np.ndarray, ...]] = field(default_factory=list)

    def __call__(self, genes: np.ndarray) -> Outcome:
        """Evaluate every network."""
        return self.outcome(self.errors(genes, np.arange(genes.shape[1])))

    def errors(self, genes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Train the chosen networks, and return their validation errors."""
        networks = Networks.from_genes(self.layout, genes[:, chosen])
        moments = self.readout.train(networks, self.lesson)
        blocks = self.validation.blocks(block_rows(len(networks) * networks.n_neurons))
        errors = squared_errors(networks, blocks, self.readout.link)
        trained = TrainedNetworks(
            fitness_of(errors),
            networks.weights.transpose(0, 2, 1).astype(np.float64),
            lambda: moments or self.readout.moments(networks, self.lesson),
            self.lesson.rng,
        )
        shape = (len(networks), networks.n_neurons)
        shares = checked_credit(
            self.credit.contributions(trained), shape, self.credit, "contributions"
        )
        self._results.append((chosen, shares, networks.to_genes()[self.layout.shape]))
        if errors.min() < self.leader_error:
            self.leader, self.leader_error = networks.pick(int(errors.argmin())), errors.min()
        return errors

    def outcome(self, errors: np.ndarray) -> Outcome:
        """Put together all calls of `errors`, given every network's true or estimated error."""
        if not self._results:
            return Outcome(fitness_of(errors), np.empty(0, dtype=np.intp), np.empty((0, 1)))
        chosen, shares, learned = zip(*self._results, strict=True)
        inherited = np.concatenate(learned, axis=1) if self.writes_back else None
        return Outcome(fitness_of(errors), np.concatenate(chosen), np.vstack(shares), inherited)


class ResidualGuide:
    """Answers guided breeding's questions, from a sample of the training rows."""

    n_rows = 1280

    def __init__(self, layout: Layout, readout: Readout, lesson: Lesson) -> None:
        self._layout = layout
        self._readout = readout
        self._lesson = lesson
        self._batch = lesson.rows.sample(self.n_rows, lesson.rng).batch()

    def sites(self, count: int) -> np.ndarray:
        """Draw rows in proportion to the leader's squared error on them."""
        batch, leader = self._batch, self._lesson.leader
        assert leader is not None  # the first generation is always evaluated
        residuals = self._readout.link(predict(leader, batch))[0] - batch.targets
        chances = np.square(residuals, dtype=np.float64).sum(axis=0) * batch.weights + 1e-300
        rows = self._lesson.rng.choice(len(chances), count, p=chances / chances.sum())
        return batch.features[:, rows]

    def chooser(self, genes: np.ndarray) -> Chooser:
        """Measure the neurons' Gram matrix, on which any choice among them is cheap."""
        pool = Networks.from_genes(self._layout, genes[:, None])
        targets = partial(self._readout.working_targets, lesson=self._lesson)
        # A sample supports less than all the rows do, so its ridge is stronger.
        ridge = (
            self._readout.ridge(self._lesson) * len(self._lesson.rows) / len(self._batch.weights)
        )
        moments = measure_moments(pool, [self._batch], targets, ridge)
        return partial(select_forward, moments.penalised_gram()[0], moments.cross[0])
