"""A cheap look at networks' errors, which tells a surrogate more than their genes do."""

from dataclasses import replace

import numpy as np

from .._rbf.genes import Networks
from .._rbf.least_squares import Moments
from .._rbf.rows import Rows
from . import tuning
from .evaluation import Evaluation


class Probe:
    """One generation's evaluation in miniature, on samples of its rows."""

    def __init__(self, evaluation: Evaluation, training: Rows, validation: Rows) -> None:
        self._full = evaluation
        self.small = replace(
            evaluation, training=replace(evaluation.training, rows=training), validation=validation
        )

    def rehearse(self, networks: Networks) -> tuple[np.ndarray, Moments | None]:
        """Train in place. Return the errors, and the moments if they are at hand."""
        moments = self.small.readout.rehearse(networks, self.small.training)
        return self.small.validate(networks, self.small.validation), moments

    def pays(self, n_networks: int, n_neurons: int, n_true: int) -> bool:
        """Say whether rehearsing all networks and evaluating `n_true` beats evaluating all."""

        def work(n_networks: int, evaluation: Evaluation) -> int:
            n_steps, n_rows = evaluation.readout.work(evaluation.training, evaluation is self.small)
            activations = n_networks * n_neurons * (n_rows + len(evaluation.validation))
            return activations + (n_steps + 3) * tuning.STEP_WORK

        screening = 10 * tuning.STEP_WORK + work(n_networks, self.small)
        return screening + work(n_true, self._full) < work(n_networks, self._full)


def few(rows: Rows, most: int, rng: np.random.Generator) -> Rows:
    """Return a sample that is small beside the rows too, unless these are very few."""
    return rows.sample(min(most, max(100, len(rows) // 3)), rng)
