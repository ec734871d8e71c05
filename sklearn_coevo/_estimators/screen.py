"""Puts a surrogate between an island's networks and their true evaluation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._evaluation import Evaluation
from .._evolution.generation import Outcome
from .._evolution.populations import EPSILON, fitness_of
from .._islands.island import Island, Plan
from .._rbf.genes import Networks
from .._rbf.kernels import squared_errors
from ..surrogate import Screening

_PROBE_ROWS = 400
# A wild estimate must still give a finite, positive fitness.
_LOG_ERROR_RANGE = (np.log(EPSILON), -np.log(EPSILON))


@dataclass(frozen=True)
class NetworkScreen:
    """Screens networks by the logarithm of their error. All its state lies with the island."""

    options: dict[str, Any]  # the arguments of `Screening`
    plan: Plan

    def __post_init__(self) -> None:
        self._screening(np.random.default_rng(0))  # report bad options before any work

    @property
    def name(self) -> str:
        """Return what a warm start must find unchanged."""
        schedule = self.options["schedule"]
        return f"{self.options['surrogate']!r}, {'phi' if callable(schedule) else schedule}"

    def __call__(self, island: Island, evaluation: Evaluation, genes: np.ndarray) -> Outcome:
        """Evaluate some of the networks, and estimate the others."""
        # The same stream in every generation gives the same probe rows.
        rng = np.random.default_rng([*island.seed, 0, 2])
        screening = self._screening(rng)
        if island.surrogate:
            screening.set_state(island.surrogate["screening"])
        networks = Networks.from_genes(evaluation.layout, genes)
        if self.options["surrogate"] == "mlp":
            features = networks.values.transpose(1, 2, 0).reshape(len(networks), -1)
        else:
            features = self._probe(networks, evaluation, rng)
        errors = np.empty(len(networks))

        def evaluate(chosen: np.ndarray) -> np.ndarray:
            errors[chosen] = evaluation.errors(genes, chosen)
            return np.log(errors[chosen] + EPSILON)

        result = screening(features, None, evaluate)
        errors[result.estimated] = _errors_of(result.values[result.estimated])
        generations = np.full(len(result.pairs), island.generation + 1)
        checks = np.column_stack([generations, fitness_of(_errors_of(result.pairs))])
        island.surrogate = {
            "screening": screening.get_state(),
            "checks": np.vstack([_checks_of(island), checks]),
        }
        island.record(
            n_true=result.n_true,
            n_estimated=result.n_estimated,
            rank_correlation=result.rank_correlation,
        )
        return evaluation.outcome(errors)

    def _screening(self, rng: np.random.Generator) -> Screening:
        return Screening(**self.options, n_generations=self.plan.n_generations, random_state=rng)

    def _probe(
        self, networks: Networks, evaluation: Evaluation, rng: np.random.Generator
    ) -> np.ndarray:
        """Return each network's log error on a few rows, with no learning but of its weights."""
        rows = evaluation.lesson.rows.sample(_PROBE_ROWS, rng)
        lesson, readout = replace(evaluation.lesson, rows=rows, rng=rng), evaluation.readout
        if self.plan.readout == "drawn" and not lesson.moves_neurons:
            readout.train(networks, lesson)  # the weights are the evolved ones
        else:
            readout.moments(networks, lesson).solve_into(networks)
        return np.log(squared_errors(networks, [rows.batch()], readout.link) + EPSILON)[:, None]


def _errors_of(logarithms: np.ndarray) -> np.ndarray:
    return np.exp(logarithms.clip(*_LOG_ERROR_RANGE)) - EPSILON


def _checks_of(island: Island) -> np.ndarray:
    return island.surrogate.get("checks", np.empty((0, 3)))


def collect_checks(islands: list[Island]) -> dict[str, np.ndarray]:
    """Return every estimate that was followed by a true evaluation, island by island."""
    checks = [_checks_of(island) for island in islands]
    generation, true, estimated = np.vstack(checks).T
    return {
        "island": np.repeat(np.arange(len(islands)), [len(rows) for rows in checks]),
        "generation": generation.astype(int),
        "true_fitness": true,
        "estimated_fitness": estimated,
    }
