"""A cheap look at networks' errors, which tells a surrogate more than their genes do."""

from dataclasses import replace

import numpy as np

from .._learning.drawn import Drawn
from .._learning.softmax import Softmax
from .._rbf.genes import Networks, draw_weights
from .._rbf.kernels import squared_errors
from .._rbf.rows import Rows, block_rows
from .evaluation import Evaluation

_TRAINING_ROWS = 400
_VALIDATION_ROWS = 1500
# Work is counted in activations of one neuron on one row. These are its fixed parts.
_STEP_WORK = 100_000
_SCREENING_WORK = 10 * _STEP_WORK


class Probe:
    """One generation's evaluation in miniature, on rows that follow from `rng` alone.

    Weights are solved for, and neurons do not move. But where weights are drawn, the draw
    decides more of a network's error than its neurons do. There the probe rehearses the whole
    training, and the true evaluation starts from the same draw.
    """

    def __init__(self, evaluation: Evaluation, rng: np.random.Generator) -> None:
        self._evaluation, self._lesson = evaluation, evaluation.lesson
        self._rehearses = isinstance(evaluation.readout, Drawn)
        self._training = _few(self._lesson.rows, _TRAINING_ROWS, rng)
        self._validation = _few(evaluation.validation, _VALIDATION_ROWS, rng)

    def errors(self, genes: np.ndarray) -> np.ndarray:
        """Return each network's error on the probe's validation rows."""
        readout = self._evaluation.readout
        networks = Networks.from_genes(self._evaluation.layout, genes)
        self._seed = self._lesson.rng.integers(2**63)
        lesson = replace(self._lesson, rows=self._training, rng=np.random.default_rng(self._seed))
        if self._rehearses:
            readout.train(networks, lesson)
        else:
            readout.moments(networks, lesson).solve_into(networks)
        blocks = self._validation.blocks(block_rows(len(networks) * networks.n_neurons))
        return squared_errors(networks, blocks, readout.link)

    def true_errors(self, genes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Evaluate some of the networks that `errors` has looked at."""
        evaluation = self._evaluation
        if not (self._rehearses and self._lesson.moves_neurons):
            return evaluation.errors(genes, chosen)
        errors = []
        for neighbours in np.split(chosen, np.flatnonzero(np.diff(chosen) != 1) + 1):
            rng = np.random.default_rng(self._seed)
            # Skip what the networks before these drew in the rehearsal.
            draw_weights((neighbours[0], evaluation.layout.n_outputs, genes.shape[2]), rng)
            evaluation.lesson = replace(self._lesson, rng=rng)
            errors.append(evaluation.errors(genes, neighbours))
        return np.concatenate(errors)

    def pays(self, n_networks: int, n_neurons: int, n_true: int) -> bool:
        """Say whether probing all networks and evaluating `n_true` beats evaluating all."""
        lesson, readout = self._lesson, self._evaluation.readout
        n_steps = lesson.n_epochs * (lesson.moves_neurons or isinstance(readout, Softmax))

        def work(n_networks: int, n_steps: int, training: Rows, validation: Rows) -> int:
            batch = min(len(training), getattr(readout, "batch_rows", len(training)))
            solved = 0 if self._rehearses else min(len(training), readout.moment_rows)
            n_rows = 3 * n_steps * batch + 2 * solved + len(validation)
            return n_networks * n_neurons * n_rows + (n_steps + 3) * _STEP_WORK

        full = n_steps, lesson.rows, self._evaluation.validation
        probe = work(n_networks, n_steps * self._rehearses, self._training, self._validation)
        checks = n_true * work(1, *full) if self._rehearses else work(n_true, *full)
        return _SCREENING_WORK + probe + checks < work(n_networks, *full)


def _few(rows: Rows, most: int, rng: np.random.Generator) -> Rows:
    return rows.sample(min(most, max(100, len(rows) // 3)), rng)
