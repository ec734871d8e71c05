"""Puts a surrogate between an island's networks and their true evaluation."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from .._evolution.generation import Outcome
from .._evolution.populations import EPSILON, fitness_of
from .._rbf.genes import Networks
from ..surrogate import Screening
from .evaluation import Evaluation
from .island import Island, Plan
from .probe import Probe

# Learning makes true errors noisy. A weak rank correlation is all that can be had, and it takes
# many checks to tell it from none.
_TRUST = 0.1
_WINDOW = 100
# A wild estimate must still give a finite, positive fitness.
_LOG_ERROR_RANGE = (np.log(EPSILON), -np.log(EPSILON))


@dataclass(frozen=True)
class NetworkScreen:
    """Screens networks by the logarithm of their error. All its state lies with the island."""

    options: dict[str, Any]  # the arguments of `Screening`
    plan: Plan

    def __post_init__(self) -> None:
        self._screening([0])  # report bad options before any work

    @property
    def name(self) -> str:
        """Return what a warm start must find unchanged."""
        schedule = self.options["schedule"]
        name = f"{self.options['surrogate']!r}, {'phi' if callable(schedule) else schedule}"
        # A fraction of the run means another generation once the run is longer.
        has_fraction = not all(isinstance(self.options[q], Integral) for q in ("q1", "q2"))
        return f"{name}, {self.plan.n_generations}" if has_fraction else name

    def __call__(self, island: Island, evaluation: Evaluation, genes: np.ndarray) -> Outcome:
        """Evaluate some of the networks, and estimate the others."""
        # The same stream in every generation gives the same probe rows.
        probe = Probe(evaluation, np.random.default_rng([*island.seed, 0, 2]))
        _, n_networks, n_neurons = genes.shape
        n_expected = max(self.options["min_true"], n_networks // 4, 1)
        if self.options["schedule"] == "adaptive" and not probe.pays(
            n_networks, n_neurons, n_expected
        ):
            island.record(n_true=n_networks, n_estimated=0, rank_correlation=np.nan)
            return evaluation(genes)

        if self.options["surrogate"] == "mlp":
            values = Networks.from_genes(evaluation.layout, genes).values
            features = values.transpose(1, 2, 0).reshape(n_networks, -1)
            true_errors = evaluation.errors
        else:
            features = np.log(probe.errors(genes) + EPSILON)[:, None]
            true_errors = probe.true_errors
        errors = np.empty(n_networks)

        def evaluate(chosen: np.ndarray) -> np.ndarray:
            errors[chosen] = true_errors(genes, chosen)
            return np.log(errors[chosen] + EPSILON)

        screening = self._screening([*island.seed, 0, 3])
        if island.surrogate:
            screening.set_state(island.surrogate["screening"])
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

    def _screening(self, seed: list[int]) -> Screening:
        return Screening(
            **self.options,
            trust=_TRUST,
            window=_WINDOW,
            n_generations=self.plan.n_generations,
            random_state=np.random.default_rng(seed),
        )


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
