"""One island's state between generations."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._evolution.populations import Populations, fitness_of
from .._learning.linear import Linear
from .._rbf.genes import Networks
from .streams import Stream


@dataclass
class Species:
    """The networks of one architecture on one island, and the neurons that they share."""

    populations: Populations
    errors: list[float] = field(default_factory=list)  # the least so far, after each generation
    leader: Networks | None = None  # the best of the last generation, as trained
    best: Networks | None = None  # the best ever, as trained
    n_evaluated: int = 0  # its true evaluations in the last generation
    surrogate: dict[str, Any] = field(default_factory=dict)

    @property
    def age(self) -> int:
        """Return the number of generations that it has run."""
        return len(self.errors)

    @property
    def best_error(self) -> float:
        """Return the validation error of `best`."""
        return self.errors[-1] if self.errors else np.inf

    @property
    def best_age(self) -> int:
        """Return the age at which it found `best`."""
        return 1 + self.errors.index(self.errors[-1])

    def best_network(self) -> Networks:
        """Return `best`, which is there because the first generation is always evaluated."""
        assert self.best is not None
        return self.best

    def note(self, leader: Networks | None, error: float, n_evaluated: int) -> None:
        """Take in a generation's best network and its error; None if all were only estimated."""
        self.leader, self.n_evaluated = leader or self.leader, n_evaluated
        if error < self.best_error:
            self.best = leader
        self.errors.append(min(self.best_error, error))


@dataclass
class Island:
    """All that a run needs to go on."""

    seed: list[int]
    generation: int = 0
    species: dict[str, Species] = field(default_factory=dict)  # by their architectures' names
    constant: np.ndarray = field(default_factory=lambda: np.empty(0))  # the best constant outputs
    constant_error: float = np.inf
    linear: Linear | None = None
    linear_error: float | None = None
    history: dict[str, list[Any]] = field(default_factory=dict)
    checks: list[np.ndarray] = field(default_factory=list)  # a surrogate's, by generation

    @property
    def best_error(self) -> float:
        """Return the least validation error of any network."""
        return min((species.best_error for species in self.species.values()), default=np.inf)

    def rng(self, stream: Stream, architecture: int = 0) -> np.random.Generator:
        """Return this generation's stream for a purpose and the number of an architecture."""
        return np.random.default_rng([*self.seed, self.generation, stream, architecture])

    def fixed_rng(self, stream: Stream) -> np.random.Generator:
        """Return a stream that is the same in every generation."""
        return np.random.default_rng([*self.seed, 0, stream])

    def forget(self, names: list[str]) -> None:
        """Remove the species of these architectures."""
        self.species = {name: own for name, own in self.species.items() if name not in names}

    def record(self, running: list[Species], n_evaluated: int, **more: Any) -> None:
        """Count a generation, and add the figures of the species that ran in it to the history."""
        self.generation += 1
        ever, n_before = (
            self.history.get(name, [0])[-1] for name in ("best_fitness_ever", "n_evaluations")
        )
        figures = {
            "generation": self.generation,
            "best_fitness_ever": max(ever, float(fitness_of(np.array(self.best_error)))),
            "n_evaluations": n_before + n_evaluated,
            **Populations.join([species.populations for species in running]).summary(),
        }
        for name, value in (figures | more).items():
            self.history.setdefault(name, []).append(value)

    def describe_populations(self) -> dict[str, np.ndarray]:
        """Return copies of both populations, with a row for each individual."""
        populations = deepcopy(Populations.join([own.populations for own in self.species.values()]))
        layout = next(iter(self.species.values())).best_network().layout
        genes = populations.genes.T.astype(np.float64)
        centers = genes[:, layout.centers]
        return {
            "centers": centers,
            "widths": genes[:, layout.widths],
            "tilts": genes[:, layout.tilts] if layout.tilted else np.zeros_like(centers),
            "weights": genes[:, layout.weights],
            "neuron_fitness": populations.neuron_fitness,
            "networks": populations.members,
            "network_fitness": populations.network_fitness,
        }
