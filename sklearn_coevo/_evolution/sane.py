"""SANE's breeding (Moriarty and Miikkulainen), as Khare, Yao and Sendhoff use it."""

from typing import Protocol

import numpy as np

from .populations import Populations

# Table 1: 90 of 360 neurons and 6 of 20 networks breed.
BREEDING_NEURONS = 0.25
BREEDING_NETWORKS = 0.3
POINTER_MUTATION_RATE = 0.01


class Variation(Protocol):
    """How one kind of neuron is crossed and mutated. Each column of genes is a neuron."""

    def cross(self, first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return one child for each pair of parents."""

    def mutate(self, genes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return mutated copies."""


def breed_sane(populations: Populations, variation: Variation, rng: np.random.Generator) -> None:
    """Sort both populations, best first, then let their tops breed over their bottoms."""
    _sort(populations, rng)
    _breed_neurons(populations, variation, rng)
    _breed_networks(populations, rng)


def _sort(populations: Populations, rng: np.random.Generator) -> None:
    neurons, networks = populations.neurons_best_first(rng), populations.networks_best_first()
    populations.genes = populations.genes[:, neurons]
    populations.contributions = populations.contributions[neurons]
    populations.neuron_fitness = populations.neuron_fitness[neurons]
    populations.network_fitness = populations.network_fitness[networks]
    # Pointers follow their neurons to the new positions.
    populations.members = np.argsort(neurons)[populations.members[networks]]


def _pair(size: int, share: float, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Return the breeders, their mates, the parents to copy, and the slots to overwrite."""
    count = int(size * share + 1e-9) or size // 3
    breeders = np.arange(count)
    mates = (breeders + rng.integers(1, max(count, 2), count)) % max(count, 1)
    copied = np.where(rng.random(count) < 0.5, breeders, mates)
    return breeders, mates, copied, np.arange(size - 2 * count, size)


def _breed_neurons(
    populations: Populations, variation: Variation, rng: np.random.Generator
) -> None:
    genes = populations.genes
    breeders, mates, copied, slots = _pair(populations.size, BREEDING_NEURONS, rng)
    children = variation.cross(genes[:, breeders], genes[:, mates], rng)
    offspring = np.hstack([children, genes[:, copied]])
    populations.replace_neurons(slots, offspring, np.concatenate([breeders, copied]))
    genes[:, len(breeders) :] = variation.mutate(genes[:, len(breeders) :], rng)


def _breed_networks(populations: Populations, rng: np.random.Generator) -> None:
    members = populations.members
    n_networks, n_neurons = members.shape
    breeders, mates, copied, slots = _pair(n_networks, BREEDING_NETWORKS, rng)
    cuts = rng.integers(1, max(n_neurons, 2), (len(breeders), 1))
    children = np.where(np.arange(n_neurons) < cuts, members[breeders], members[mates])
    members[slots] = np.vstack([children, members[copied]])
    others = members[max(len(breeders), 1) :]
    mutated = rng.random(others.shape) < POINTER_MUTATION_RATE
    others[mutated] = rng.integers(populations.size, size=mutated.sum())
