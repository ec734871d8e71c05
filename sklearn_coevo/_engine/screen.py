"""Puts a surrogate between an island's networks and their true evaluation."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from .._checks import check_count
from .._evolution.generation import Outcome
from .._evolution.populations import EPSILON, fitness_of
from .._rbf.genes import LOG_WIDTH_RANGE, Networks
from ..surrogate import Screening
from ..surrogate._schedule import Schedule
from . import tuning
from .evaluation import Evaluation
from .island import Island, Species
from .planning import Plan
from .probe import Probe, few
from .referee import Referee

# A wild estimate must still give a finite, positive fitness.
_LOG_ERROR_RANGE = (np.log(EPSILON), -np.log(EPSILON))


@dataclass(frozen=True)
class NetworkScreen:
    """Screens networks by the logarithm of their error. All its state lies with the island.

    The fields are `SurrogateFitness`'s parameters.
    """

    surrogate: Any
    schedule: Any
    q1: float
    q2: float
    selection: str
    min_true: int | str

    def name(self, plan: Plan) -> str:
        """Check the options, and return what a warm start must find unchanged."""
        self._screening(plan, [0], self.schedule, self._fewest(auto=1))
        name = f"{self.surrogate!r}, {'phi' if callable(self.schedule) else self.schedule}"
        # A fraction of the run means another generation once the run is longer.
        has_fraction = not all(isinstance(q, Integral) for q in (self.q1, self.q2))
        return f"{name}, {plan.n_generations}" if has_fraction else name

    def n_bred(self, plan: Plan, n_networks: int, is_first: bool) -> int:
        """Return how many of a species' networks are worth breeding."""
        if self.schedule != "adaptive" or plan.breeding != "guided":
            return n_networks
        # The first networks are random, and guided breeding soon replaces their neurons.
        worth = 1 if is_first else tuning.GUIDED_NETWORKS
        return min(n_networks, max(worth, self._fewest(auto=1)))

    def __call__(
        self,
        plan: Plan,
        island: Island,
        species: Species,
        evaluation: Evaluation,
        genes: np.ndarray,
    ) -> Outcome:
        """Evaluate some of the networks, and estimate the others."""
        screen = self._adapt if self.schedule == "adaptive" else self._follow_schedule
        return screen(plan, island, species, evaluation, genes)

    def figures(self, running: list[Species], n_true: int) -> dict[str, Any]:
        """Return what the history gains in this generation."""
        n_networks = sum(len(species.populations.members) for species in running)
        taus = [tau for own in running if (tau := own.surrogate.get("tau", np.nan)) == tau]
        tau = float(np.mean(taus)) if taus else np.nan
        return {"n_true": n_true, "n_estimated": n_networks - n_true, "rank_correlation": tau}

    def _follow_schedule(
        self,
        plan: Plan,
        island: Island,
        species: Species,
        evaluation: Evaluation,
        genes: np.ndarray,
    ) -> Outcome:
        """Evaluate as many networks as the schedule says, each from its genes."""
        started = evaluation.start(genes)
        if self.surrogate == "mlp":
            features = _gene_features(evaluation, genes)
        else:
            rng, (n_training, n_validation) = _fixed_stream(island), tuning.PROBE_ROWS
            rows = few(evaluation.training.rows, n_training, rng)
            probe = Probe(evaluation, rows, few(evaluation.validation, n_validation, rng))
            features = _logarithms(probe.rehearse(started.copy())[0])[:, None]
        errors = np.empty(len(started))

        def evaluate(chosen: np.ndarray) -> np.ndarray:
            errors[chosen] = evaluation.errors(started, chosen)
            return _logarithms(errors[chosen])

        screening = self._screening(plan, island.seed, self.schedule, self._fewest(auto=1))
        if state := _state_for(species, features):
            screening.set_state(state["screening"])
        result = screening(features, None, evaluate)
        errors[result.estimated] = _errors_of(result.values[result.estimated])
        _record(island, result.pairs)
        species.surrogate = {
            "screening": screening.get_state(),
            "n_features": features.shape[1],
            "tau": result.rank_correlation,
        }
        return evaluation.outcome(errors)

    def _adapt(
        self,
        plan: Plan,
        island: Island,
        species: Species,
        evaluation: Evaluation,
        genes: np.ndarray,
    ) -> Outcome:
        """Rehearse every network, and let those that are worth it train on to a true evaluation."""
        _, n_networks, n_neurons = genes.shape
        if n_networks == 1:
            return evaluation(genes)
        # Neurons inherit only from true evaluations, and a kind without any seems to have stalled.
        fewest = self._fewest(auto=int(evaluation.writes_back or plan.races or plan.stops_early))
        rng = np.random.default_rng([*island.seed, island.generation, 3])
        n_training, n_validation = (n_neurons * per_neuron for per_neuron in tuning.REHEARSAL_ROWS)
        n_training *= 2 ** species.surrogate.get("doublings", 0)
        # New training rows keep evolution from fitting one sample. Fixed validation rows let
        # generations be compared.
        probe = Probe(
            evaluation,
            evaluation.training.rows.sample(n_training, rng),
            few(evaluation.validation, n_validation, _fixed_stream(island)),
        )
        if not probe.pays(n_networks, n_neurons, max(fewest, n_networks // 4, 1)):
            return evaluation(genes)

        networks = evaluation.start(genes)
        errors, moments = probe.rehearse(networks)
        shares = probe.small.contributions(networks, errors, moments)
        species.populations.remember(np.arange(n_networks), shares)
        rehearsed = _logarithms(errors)
        is_mlp = self.surrogate == "mlp"
        features = _gene_features(evaluation, genes) if is_mlp else rehearsed[:, None]

        idle = self._screening(plan, island.seed, lambda generation: 0, min_true=0)
        referee = Referee(idle, _state_for(species, features), features, rehearsed)
        q1 = Schedule(self.schedule, self.q1, self.q2, plan.n_generations).q1
        count = n_networks if species.age < q1 else max(fewest, referee.n_worth())
        order = np.argsort(referee.estimates, kind="stable")
        chosen = (rng.permutation(order) if self.selection == "random" else order)[:count]
        true = evaluation.errors(networks, chosen) if count else np.empty(0)
        _record(island, np.column_stack([_logarithms(true), referee.estimates[chosen]]))
        errors = _errors_of(referee.learn(chosen, _logarithms(true), species.age))
        errors[chosen] = true
        species.surrogate = referee.state
        return evaluation.outcome(errors)

    def _fewest(self, auto: int) -> int:
        return check_count("min_true", self.min_true, minimum=0, auto=auto)

    def _screening(self, plan: Plan, seed: list[int], schedule: Any, min_true: int) -> Screening:
        return Screening(
            self.surrogate,
            schedule=schedule,
            q1=self.q1,
            q2=self.q2,
            selection=self.selection,
            min_true=min_true,
            window=tuning.CHECK_WINDOW,
            n_generations=plan.n_generations,
            random_state=np.random.default_rng([*seed, 0, 3]),
        )


def _state_for(species: Species, features: np.ndarray) -> dict[str, Any]:
    """Return what was learned, unless it was from the genes of networks that have since grown."""
    return species.surrogate if species.surrogate.get("n_features") == features.shape[1] else {}


def _fixed_stream(island: Island) -> np.random.Generator:
    """Return the same stream in every generation."""
    return np.random.default_rng([*island.seed, 0, 2])


def _gene_features(evaluation: Evaluation, genes: np.ndarray) -> np.ndarray:
    values = Networks.from_genes(evaluation.layout, genes).values
    finite = np.nan_to_num(values, posinf=LOG_WIDTH_RANGE[1])
    return finite.transpose(1, 2, 0).reshape(genes.shape[1], -1)


def _record(island: Island, pairs: np.ndarray) -> None:
    generations = np.full(len(pairs), island.generation + 1)
    island.checks.append(np.column_stack([generations, fitness_of(_errors_of(pairs))]))


def _logarithms(errors: np.ndarray) -> np.ndarray:
    return np.log(errors + EPSILON)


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
