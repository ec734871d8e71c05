"""Puts a surrogate between an island's networks and their true evaluation."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from .._evolution.generation import Outcome
from .._evolution.populations import EPSILON, fitness_of
from .._rbf.genes import LOG_WIDTH_RANGE, Networks
from ..surrogate import Screening
from .evaluation import Evaluation
from .island import Island, Species
from .planning import Plan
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

    def name(self, plan: Plan) -> str:
        """Check the options, and return what a warm start must find unchanged."""
        self._screening(plan, [0])
        schedule = self.options["schedule"]
        name = f"{self.options['surrogate']!r}, {'phi' if callable(schedule) else schedule}"
        # A fraction of the run means another generation once the run is longer.
        has_fraction = not all(isinstance(self.options[q], Integral) for q in ("q1", "q2"))
        return f"{name}, {plan.n_generations}" if has_fraction else name

    def __call__(
        self,
        plan: Plan,
        island: Island,
        species: Species,
        evaluation: Evaluation,
        genes: np.ndarray,
    ) -> Outcome:
        """Evaluate some of the networks, and estimate the others."""
        # The same stream in every generation gives the same probe rows.
        probe = Probe(evaluation, np.random.default_rng([*island.seed, 0, 2]))
        _, n_networks, n_neurons = genes.shape
        n_expected = max(self.options["min_true"], n_networks // 4, 1)
        if self.options["schedule"] == "adaptive" and not probe.pays(
            n_networks, n_neurons, n_expected
        ):
            return evaluation(genes)

        started = evaluation.start(genes)
        if self.options["surrogate"] == "mlp":
            values = Networks.from_genes(evaluation.layout, genes).values
            features = (
                np.nan_to_num(values, posinf=LOG_WIDTH_RANGE[1])
                .transpose(1, 2, 0)
                .reshape(n_networks, -1)
            )
        else:
            features = np.log(probe.errors(started) + EPSILON)[:, None]
        errors = np.empty(n_networks)

        def evaluate(chosen: np.ndarray) -> np.ndarray:
            errors[chosen] = evaluation.errors(started, chosen)
            return np.log(errors[chosen] + EPSILON)

        screening = self._screening(plan, [*island.seed, 0, 3])
        # What a surrogate has learned from genes no longer applies once the networks have grown.
        if species.surrogate.get("n_features") == features.shape[1]:
            screening.set_state(species.surrogate["screening"])
        result = screening(features, None, evaluate)
        errors[result.estimated] = _errors_of(result.values[result.estimated])
        generations = np.full(len(result.pairs), island.generation + 1)
        island.checks.append(np.column_stack([generations, fitness_of(_errors_of(result.pairs))]))
        species.surrogate = {
            "screening": screening.get_state(),
            "n_features": features.shape[1],
            "tau": result.rank_correlation,
        }
        return evaluation.outcome(errors)

    def figures(self, running: list[Species], n_true: int) -> dict[str, Any]:
        """Return what the history gains in this generation."""
        n_networks = sum(len(species.populations.members) for species in running)
        taus = [tau for own in running if (tau := own.surrogate.get("tau", np.nan)) == tau]
        tau = float(np.mean(taus)) if taus else np.nan
        return {"n_true": n_true, "n_estimated": n_networks - n_true, "rank_correlation": tau}

    def _screening(self, plan: Plan, seed: list[int]) -> Screening:
        return Screening(
            **self.options,
            trust=_TRUST,
            window=_WINDOW,
            n_generations=plan.n_generations,
            random_state=np.random.default_rng(seed),
        )


def _errors_of(logarithms: np.ndarray) -> np.ndarray:
    return np.exp(logarithms.clip(*_LOG_ERROR_RANGE)) - EPSILON


def collect_checks(islands: list[Island]) -> dict[str, np.ndarray]:
    """Return every estimate that was followed by a true evaluation, island by island."""
    checks = [np.vstack([np.empty((0, 3)), *island.checks]) for island in islands]
    generation, true, estimated = np.vstack(checks).T
    return {
        "island": np.repeat(np.arange(len(islands)), [len(rows) for rows in checks]),
        "generation": generation.astype(int),
        "true_fitness": true,
        "estimated_fitness": estimated,
    }
