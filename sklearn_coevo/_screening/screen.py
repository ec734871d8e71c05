"""Puts a surrogate between an island's networks and their true evaluation."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from .._checks import check_count, check_option
from .._engine.evaluation import Evaluation
from .._engine.island import Island, Species
from .._engine.planning import Plan
from .._engine.streams import Stream
from .._evolution.generation import Outcome
from .._evolution.populations import fitness_of
from .._rbf.genes import LOG_WIDTH_RANGE, Networks
from ..surrogate._schedule import Schedule
from ..surrogate._screening import kendall_tau, make_model
from .rehearsal import Rehearsal
from .schedules import AdaptiveSchedule, FixedSchedule
from .surrogate import Surrogate, from_log, to_log

# A check is an estimate that a true evaluation followed. Checks are reported, and decide nothing.
CHECK_WINDOW = 100  # a species' latest checks, which the history's rank correlation covers
_NO_CHECKS = np.empty((0, 3))  # the generation, the true fitness and the estimated one


@dataclass(frozen=True)
class NetworkScreen:
    """The fields are `SurrogateFitness`'s parameters. All state lies in `Species.surrogate`."""

    surrogate: Any
    schedule: Any
    q1: float
    q2: float
    selection: str
    min_true: int | str

    def __call__(
        self,
        plan: Plan,
        island: Island,
        species: Species,
        evaluation: Evaluation,
        genes: np.ndarray,
    ) -> Outcome:
        """Rehearse the networks, estimate them, evaluate some, and learn from these."""
        _, n_networks, n_neurons = genes.shape
        rng = island.rng(Stream.SCREENING)
        # Neurons inherit only from true evaluations, and a species without any seems stalled.
        needs_true = evaluation.writes_back or plan.allows_rivals or plan.stops_early
        schedule = self._schedule(plan, needs_true)
        rehearsal = Rehearsal(evaluation, schedule.rehearsal_rows(n_neurons), island, rng)
        if not schedule.screens(rehearsal, n_networks, n_neurons):
            return evaluation(genes)

        networks = evaluation.start(genes)
        rehearsed = schedule.rehearse(species, rehearsal, networks)
        features = _gene_features(evaluation, genes) if schedule.reads_genes else rehearsed[:, None]
        model = make_model(self.surrogate, seed=int(rng.integers(2**31)))
        surrogate = Surrogate(model, species.surrogate, features)

        errors = np.full(n_networks, np.nan)
        estimates = schedule.estimate(surrogate, rehearsed, to_log(errors))
        if n_true := schedule.n_true(species, rehearsed, estimates):
            chosen = self._choose(estimates, n_true, rng)
            errors[chosen] = evaluation.train(networks, chosen)
            _record_checks(island, species, errors[chosen], from_log(estimates[chosen]))
            surrogate.learn(to_log(errors))
            estimates = schedule.estimate(surrogate, rehearsed, to_log(errors))
        species.surrogate |= surrogate.state()
        return evaluation.outcome(np.where(np.isnan(errors), from_log(estimates), errors))

    def checked_signature(self, plan: Plan) -> str:
        """Check the options, and return what a warm start must find unchanged."""
        self._schedule(plan)
        make_model(self.surrogate, seed=0)
        check_option("selection", self.selection, ("best", "random"))
        name = f"{self.surrogate!r}, {'phi' if callable(self.schedule) else self.schedule}"
        # A fraction of the run means another generation once the run is longer.
        has_fraction = not all(isinstance(q, Integral) for q in (self.q1, self.q2))
        return f"{name}, {plan.effort.n_generations}" if has_fraction else name

    def n_bred(self, plan: Plan, n_networks: int, is_first: bool) -> int:
        """Return how many of a species' networks are worth breeding."""
        return self._schedule(plan).n_bred(plan, n_networks, is_first)

    def figures(self, running: list[Species], n_true: int) -> dict[str, Any]:
        """Return what the history gains in this generation."""
        n_networks = sum(len(species.populations.members) for species in running)
        taus = [kendall_tau(species.surrogate.get("checks", _NO_CHECKS)) for species in running]
        tau = np.nan if np.isnan(taus).all() else float(np.nanmean(taus))
        return {"n_true": n_true, "n_estimated": n_networks - n_true, "rank_correlation": tau}

    def _schedule(self, plan: Plan, needs_true: bool = True) -> FixedSchedule:
        phi = Schedule(self.schedule, self.q1, self.q2, plan.effort.n_generations)
        is_adaptive = self.schedule == "adaptive"
        auto = 0 if is_adaptive and not needs_true else 1
        min_true = check_count("min_true", self.min_true, minimum=0, auto=auto)
        schedule = AdaptiveSchedule if is_adaptive else FixedSchedule
        return schedule(phi, min_true, reads_genes=self.surrogate == "mlp")

    def _choose(self, estimates: np.ndarray, n_true: int, rng: np.random.Generator) -> np.ndarray:
        if self.selection == "random" or np.isnan(estimates).all():
            return rng.permutation(len(estimates))[:n_true]
        return np.argsort(estimates, kind="stable")[:n_true]


def _gene_features(evaluation: Evaluation, genes: np.ndarray) -> np.ndarray:
    """Return each network's genes as a row of finite numbers."""
    values = Networks.from_genes(evaluation.layout, genes).values
    finite = np.nan_to_num(values, posinf=LOG_WIDTH_RANGE[1])
    return finite.transpose(1, 2, 0).reshape(genes.shape[1], -1).astype(float)


def _record_checks(island: Island, species: Species, true: np.ndarray, guess: np.ndarray) -> None:
    generations = np.full(len(true), island.generation + 1)
    checks = np.column_stack([generations, fitness_of(true), fitness_of(guess)])[~np.isnan(guess)]
    island.checks.append(checks)
    earlier = species.surrogate.get("checks", _NO_CHECKS)
    species.surrogate["checks"] = np.vstack([earlier, checks])[-CHECK_WINDOW:]


def collect_checks(islands: list[Island]) -> dict[str, np.ndarray]:
    """Return every estimate that was followed by a true evaluation, island by island."""
    checks = [np.vstack([_NO_CHECKS, *island.checks]) for island in islands]
    generation, true, estimated = np.vstack(checks).T
    return {
        "island": np.repeat(np.arange(len(islands)), [len(rows) for rows in checks]),
        "generation": generation.astype(int),
        "true_fitness": true,
        "estimated_fitness": estimated,
    }
