"""One generation of co-evolution, for any kind of neuron, breeding and evaluation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..credit import CreditStrategy
from .populations import Populations


@dataclass(frozen=True)
class Outcome:
    """What evaluation found out about the network population."""

    fitness: np.ndarray  # of every network, true or estimated
    evaluated: np.ndarray  # the networks whose fitness is true
    contributions: np.ndarray  # (len(evaluated), n_neurons)
    inherited: np.ndarray | None = None  # (n_first_genes, len(evaluated), n_neurons) to write back


def run_generation(
    populations: Populations,
    breed: Callable[[], None] | None,
    evaluate: Callable[[np.ndarray], Outcome],
    credit: CreditStrategy,
) -> Outcome:
    """Breed, evaluate and assign credit.

    Breeding comes first, so that between generations every individual is there with its fitness.
    `evaluate` takes genes of shape (n_genes, n_networks, n_neurons).
    """
    if breed is not None:
        breed()
    outcome = evaluate(populations.genes[:, populations.members])
    populations.network_fitness = outcome.fitness
    if outcome.inherited is not None:
        populations.write_back(outcome.evaluated, outcome.inherited)
    populations.assign_credit(credit, outcome.evaluated, outcome.contributions)
    return outcome
