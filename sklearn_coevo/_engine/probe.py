"""A cheap look at networks' errors, which tells a surrogate more than their genes do."""

from dataclasses import replace

import numpy as np

from .._rbf.genes import Networks
from .._rbf.rows import Rows
from . import tuning
from .evaluation import Evaluation


class Probe:
    """One generation's evaluation in miniature, on rows that follow from `rng` alone."""

    def __init__(self, evaluation: Evaluation, rng: np.random.Generator) -> None:
        self._evaluation, training = evaluation, evaluation.training
        self._training = replace(training, rows=_few(training.rows, tuning.PROBE_ROWS[0], rng))
        self._validation = _few(evaluation.validation, tuning.PROBE_ROWS[1], rng)

    def errors(self, started: Networks) -> np.ndarray:
        """Return each network's error on the probe's validation rows."""
        networks = started.copy()
        self._evaluation.readout.rehearse(networks, self._training)
        return self._evaluation.validate(networks, self._validation)

    def pays(self, n_networks: int, n_neurons: int, n_true: int) -> bool:
        """Say whether probing all networks and evaluating `n_true` beats evaluating all."""
        evaluation, readout = self._evaluation, self._evaluation.readout

        def work(n_networks: int, passes: tuple[int, int], validation: Rows) -> int:
            n_steps, n_rows = passes
            activations = n_networks * n_neurons * (n_rows + len(validation))
            return activations + (n_steps + 3) * tuning.STEP_WORK

        full = readout.work(evaluation.training, rehearsing=False), evaluation.validation
        probe = work(n_networks, readout.work(self._training, rehearsing=True), self._validation)
        return 10 * tuning.STEP_WORK + probe + work(n_true, *full) < work(n_networks, *full)


def _few(rows: Rows, most: int, rng: np.random.Generator) -> Rows:
    return rows.sample(min(most, max(100, len(rows) // 3)), rng)
