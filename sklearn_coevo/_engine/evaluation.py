"""From genes to fitness: the one seam between evolution and the data."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from .._evolution.generation import Outcome
from .._evolution.guided import Chooser
from .._evolution.populations import checked_credit, fitness_of
from .._learning.base import Readout, Training
from .._rbf.genes import Layout, Networks
from .._rbf.least_squares import Moments, Ridge, measure_moments, select_forward
from .._rbf.rows import Rows, block_rows
from ..credit import CreditStrategy, TrainedNetworks
from . import tuning


@dataclass
class Evaluation:
    """One generation's true evaluations. It remembers the best network that it has trained."""

    layout: Layout
    readout: Readout
    credit: CreditStrategy
    training: Training
    validation: Rows
    writes_back: bool
    leader: Networks | None = None
    leader_error: float = np.inf
    _results: list[tuple[np.ndarray, ...]] = field(default_factory=list)

    def __call__(self, genes: np.ndarray) -> Outcome:
        """Evaluate every network."""
        return self.outcome(self.train(self.start(genes), np.arange(genes.shape[1])))

    def start(self, genes: np.ndarray) -> Networks:
        """Return the networks as their training will start."""
        rows = self.training.rows
        networks = Networks.from_genes(self.layout, genes, len(rows.trend), rows.dtype)
        self.training.constrain(networks)
        self.readout.start(networks, self.training)
        return networks

    def validate(self, networks: Networks, rows: Rows) -> np.ndarray:
        """Return the errors of trained networks."""
        blocks = rows.blocks(block_rows(len(networks) * networks.n_neurons))
        return self.training.loss.errors(networks, blocks)

    def train(self, started: Networks, chosen: np.ndarray) -> np.ndarray:
        """Train the chosen networks, and return their validation errors."""
        networks = started.pick(chosen)
        moments = self.readout.train(networks, self.training)
        errors = self.validate(networks, self.validation)
        contributions = self.contributions(networks, errors, moments)
        self._results.append((chosen, contributions, networks.to_genes()[self.layout.shape]))
        if errors.min() < self.leader_error:
            self.leader, self.leader_error = networks.pick(int(errors.argmin())), errors.min()
        return errors

    def contributions(
        self, networks: Networks, errors: np.ndarray, moments: Moments | None
    ) -> np.ndarray:
        """Return what each neuron does for each trained network."""
        shape = (len(networks), networks.n_neurons)
        trained = TrainedNetworks(
            fitness_of(errors),
            networks.weights.transpose(0, 2, 1).astype(np.float64),
            lambda: moments or self.readout.moments(networks, self.training),
            self.training.rng,
        )
        contributions = self.credit.contributions(trained)
        contributions = checked_credit(contributions, shape, self.credit, "contributions")
        if self.training.rows.monotone:  # a neuron whose weight is held at 0 does nothing
            return contributions * networks.weights.any(axis=1)
        return contributions

    def outcome(self, errors: np.ndarray) -> Outcome:
        """Put together all calls of `train`, given every network's true or estimated error."""
        if not self._results:
            return Outcome(fitness_of(errors), np.empty(0, dtype=np.intp), np.empty((0, 1)))
        chosen, contributions, learned = zip(*self._results, strict=True)
        inherited = np.concatenate(learned, axis=1) if self.writes_back else None
        return Outcome(
            fitness_of(errors), np.concatenate(chosen), np.vstack(contributions), inherited
        )


class ResidualGuide:
    """Answers guided breeding's questions, from a sample of the training rows."""

    def __init__(self, layout: Layout, readout: Readout, training: Training) -> None:
        self._layout, self._training = layout, training
        self._batch = batch = training.rows.sample(tuning.GUIDE_ROWS, training.rng).batch()
        self._problem = readout.least_squares(training, training.leader, batch)
        # A sample supports less than all the rows do, so its ridge is stronger.
        factor = len(training.rows) / len(batch.weights)
        ridge = readout.ridge(training)  # one choice of neurons serves all outputs, so no factors
        self._ridge = Ridge(factor * ridge.weights, factor * ridge.coef)
        found = training.outputs(training.leader, batch)[0]
        self._gradient = training.loss.gradient(found, batch.targets, training.noise)

    def sites(self, count: int) -> np.ndarray:
        """Draw rows in proportion to the squared gradient of the leader's loss on them."""
        sizes = np.square(self._gradient, dtype=np.float64).sum(axis=0)
        chances = sizes * self._batch.weights + 1e-300
        return self._batch.features[
            :, self._training.rng.choice(len(chances), count, p=chances / chances.sum())
        ]

    def feature_scores(self) -> np.ndarray:
        """Return how strongly that gradient follows each feature and its square."""
        powers = self._batch.lifted[:-1]
        powers = (powers - powers.mean(axis=1, keepdims=True)) / (powers.std(axis=1)[:, None] + 0.1)
        strengths = np.square(powers @ (self._gradient * self._batch.weights).T, dtype=np.float64)
        return strengths.sum(axis=1).reshape(2, -1).sum(axis=0) ** 2

    def chooser(self, genes: np.ndarray) -> Chooser:
        """Measure the neurons' Gram matrix, on which any choice among them is cheap."""
        pool = Networks.from_genes(self._layout, genes[:, None])
        self._training.constrain(pool)
        monotone = self._training.rows.monotone
        signs = monotone.neuron_signs(pool)[0] if monotone else None
        moments = measure_moments(pool, [self._batch], lambda _: self._problem, self._ridge)
        return partial(select_forward, moments.penalised_gram()[0], moments.cross[0], signs=signs)
