"""A cheap look at networks' errors, which tells a surrogate more than their genes do."""

from dataclasses import replace

import numpy as np

from .._engine.evaluation import Evaluation
from .._engine.island import Island
from .._engine.streams import Stream
from .._rbf.genes import Networks
from .._rbf.least_squares import Moments
from .._rbf.rows import Rows

STEP_WORK = 100_000  # the fixed cost of a learning step, in activations of one neuron on one row
SCREENING_WORK = 10 * STEP_WORK  # of sampling rows and asking the surrogate


class Rehearsal:
    """One generation's evaluation, on at most `n_rows` training and validation rows."""

    def __init__(
        self, full: Evaluation, n_rows: tuple[int, int], island: Island, rng: np.random.Generator
    ) -> None:
        n_training, n_validation = n_rows
        # New training rows keep evolution from fitting one sample. Fixed validation rows let
        # generations be compared.
        fixed_rng = island.fixed_rng(Stream.REHEARSAL_ROWS)
        training = replace(full.training, rows=_sample(full.training.rows, n_training, rng))
        validation = _sample(full.validation, n_validation, fixed_rng)
        self.full, self.small = full, replace(full, training=training, validation=validation)

    def run(self, networks: Networks) -> tuple[np.ndarray, Moments | None]:
        """Train in place. Return the errors, and the moments if they are at hand."""
        moments = self.small.readout.rehearse(networks, self.small.training)
        return self.small.validate(networks, self.small.validation), moments

    def saves_work(self, n_networks: int, n_neurons: int, n_true: int) -> bool:
        """Say whether rehearsing all networks and evaluating `n_true` beats evaluating all."""

        def work(evaluation: Evaluation, n_networks: int) -> int:
            n_steps, n_rows = evaluation.readout.work(evaluation.training, evaluation is self.small)
            activations = n_networks * n_neurons * (n_rows + len(evaluation.validation))
            return activations + (n_steps + 3) * STEP_WORK

        screened = SCREENING_WORK + work(self.small, n_networks) + work(self.full, n_true)
        return screened < work(self.full, n_networks)


def _sample(rows: Rows, most: int, rng: np.random.Generator) -> Rows:
    """Return a sample that is small beside the rows too, unless these are very few."""
    return rows.sample(min(most, max(100, len(rows) // 3)), rng)
