"""Gives both populations their fitness, for any kind of neuron and evaluation."""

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


def evaluate_populations(
    populations: Populations,
    evaluate: Callable[[np.ndarray], Outcome],
    credit: CreditStrategy,
) -> Outcome:
    """Evaluate the networks, write back what they learned, and assign credit to the neurons.

    `evaluate` takes genes of shape (n_genes, n_networks, n_neurons).
    """
    outcome = evaluate(populations.genes[:, populations.members])
    populations.network_fitness = outcome.fitness
    if outcome.inherited is not None:
        populations.write_back(outcome.evaluated, outcome.inherited)
    populations.assign_credit(credit, outcome.evaluated, outcome.contributions)
    return outcome
