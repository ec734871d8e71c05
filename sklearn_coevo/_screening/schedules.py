"""All that differs between the schedules. Rehearsed, estimated and true values are log errors."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import kendalltau

from .._engine.island import Species
from .._engine.planning import Plan
from .._rbf.genes import Networks
from ..surrogate._schedule import Schedule
from .rehearsal import Rehearsal
from .surrogate import Surrogate, to_log

FIXED_ROWS = (400, 1500)  # that a fixed schedule's rehearsals train on, and validate on
TRAINING_ROWS, VALIDATION_ROWS = 6, 16  # the same under the adaptive schedule, for each neuron
GUIDED_NETWORKS = 2  # a survivor and a child: to choose among more siblings gains nothing
MIN_LEARNED = 4  # true errors, before a surrogate's estimates replace the rehearsed errors
BEST_GENERATIONS = 3  # a generation earns a true evaluation by being among so many best so far
TRUSTED_TAU = 0.7  # between a surrogate and the rehearsals; chance must not reach it


@dataclass(frozen=True)
class FixedSchedule:
    """Evaluates as many networks as `phi` says, each from its genes."""

    phi: Schedule
    min_true: int
    reads_genes: bool  # whether the surrogate does, in place of rehearsed errors

    def n_bred(self, plan: Plan, n_networks: int, is_first: bool) -> int:
        """Return how many of a species' networks are worth breeding."""
        return n_networks

    def rehearsal_rows(self, n_neurons: int) -> tuple[int, int]:
        """Return the most training rows and validation rows of a rehearsal."""
        return FIXED_ROWS

    def screens(self, rehearsal: Rehearsal, n_networks: int, n_neurons: int) -> bool:
        """Say whether to screen this generation, or to evaluate it without a surrogate."""
        return True

    def rehearse(self, species: Species, rehearsal: Rehearsal, networks: Networks) -> np.ndarray:
        """Rehearse copies of the networks. Return NaN if the surrogate has no use for that."""
        if self.reads_genes:
            return np.full(len(networks), np.nan)
        errors, _ = rehearsal.run(networks.copy())
        return to_log(errors)

    def estimate(self, surrogate: Surrogate, rehearsed: np.ndarray, true: np.ndarray) -> np.ndarray:
        """Estimate every network. `true` is NaN for those that have not been evaluated."""
        return surrogate.predict()

    def n_true(self, species: Species, rehearsed: np.ndarray, estimates: np.ndarray) -> int:
        """Return how many networks to evaluate, and carry a fraction to the next generation."""
        state, n_networks = species.surrogate, len(estimates)
        count, state["carry"] = self.phi.count(species.age + 1, n_networks, state.get("carry", 0))
        count = max(count, self.min_true)
        if count == 0 and np.isnan(estimates).all():
            return n_networks  # the surrogate has yet to learn
        return count


class AdaptiveSchedule(FixedSchedule):
    """Adds evaluations where rehearsals call for them. Its `phi` is 0 after generation `q1`."""

    def n_bred(self, plan: Plan, n_networks: int, is_first: bool) -> int:
        """Narrow guided breeding, which already chooses neurons by their effect."""
        if plan.settings.breeding != "guided":
            return n_networks
        # The first networks are random, and guided breeding soon replaces their neurons.
        return min(n_networks, max(1 if is_first else GUIDED_NETWORKS, self.min_true))

    def rehearsal_rows(self, n_neurons: int) -> tuple[int, int]:
        """Take as few rows as the networks' size allows."""
        return TRAINING_ROWS * n_neurons, VALIDATION_ROWS * n_neurons

    def screens(self, rehearsal: Rehearsal, n_networks: int, n_neurons: int) -> bool:
        """Screen if that saves work even when a quarter of the networks is evaluated."""
        return rehearsal.saves_work(n_networks, n_neurons, max(n_networks // 4, self.min_true, 1))

    def rehearse(self, species: Species, rehearsal: Rehearsal, networks: Networks) -> np.ndarray:
        """Rehearse in place, so that true evaluations train on. Measure the contributions too."""
        errors, moments = rehearsal.run(networks)
        contributions = rehearsal.small.contributions(networks, errors, moments)
        species.populations.remember(np.arange(len(networks)), contributions)
        return to_log(errors)

    def estimate(self, surrogate: Surrogate, rehearsed: np.ndarray, true: np.ndarray) -> np.ndarray:
        """Until the surrogate is ready, shift the rehearsed errors to the true ones' level."""
        if surrogate.n_learned >= MIN_LEARNED:
            return surrogate.predict()
        known = np.isfinite(true)
        return rehearsed + (np.mean(true[known] - rehearsed[known]) if known.any() else 0)

    def n_true(self, species: Species, rehearsed: np.ndarray, estimates: np.ndarray) -> int:
        """Add the best network if it has a chance, and more if the surrogate ranks badly."""
        best, earlier = float(rehearsed.min()), species.surrogate.get("best_rehearsed", [])
        species.surrogate["best_rehearsed"] = sorted([*earlier, best])[:BEST_GENERATIONS]
        has_chance = best in species.surrogate["best_rehearsed"]
        n_doubtful = math.ceil(_distrust(estimates, rehearsed) * len(estimates))
        return max(super().n_true(species, rehearsed, estimates), int(has_chance), n_doubtful)


def _distrust(estimates: np.ndarray, rehearsed: np.ndarray) -> float:
    """Return a share that rises from 0 to 1 as Kendall's tau falls from `TRUSTED_TAU` to 0.

    Rehearsals check every pair of a generation at no cost, and true errors are too few for that.
    """
    tau = np.nan_to_num(kendalltau(estimates, rehearsed).statistic)  # NaN if all are tied
    return float(np.clip(1 - tau / TRUSTED_TAU, 0, 1))
