"""The population of neurons and the population of networks that point to them."""

from dataclasses import dataclass

import numpy as np

from ..credit import CreditStrategy

# Equation 1 adds this to the error, so that a perfect network has a finite fitness.
EPSILON = 1e-12


def fitness_of(errors: np.ndarray) -> np.ndarray:
    """Return the networks' fitness (equation 1)."""
    return 1 / (errors + EPSILON)


@dataclass
class Populations:
    """Both populations, with the fitness that they had when they were last evaluated."""

    genes: np.ndarray  # (n_genes, neuron_population)
    members: np.ndarray  # (network_population, n_neurons): pointers to neurons
    neuron_fitness: np.ndarray
    network_fitness: np.ndarray
    # Each neuron's last measured contribution, for networks whose fitness is only estimated.
    contributions: np.ndarray

    @classmethod
    def start(
        cls, genes: np.ndarray, n_networks: int, n_neurons: int, rng: np.random.Generator
    ) -> Populations:
        """Point each network to neurons of its own random choice."""
        size = genes.shape[1]
        members = np.array([rng.choice(size, n_neurons, replace=False) for _ in range(n_networks)])
        return cls(genes, members, np.zeros(size), np.zeros(n_networks), np.full(size, np.nan))

    @classmethod
    def of_one_network(cls, genes: np.ndarray) -> Populations:
        """Return the populations in which one network holds all the neurons."""
        size = genes.shape[1]
        return cls(genes, np.arange(size)[None], np.zeros(size), np.ones(1), np.full(size, np.nan))

    @classmethod
    def join(cls, parts: list[Populations]) -> Populations:
        """Return several populations as one. Smaller networks are padded with -1."""
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0] + [part.size for part in parts])
        members = [
            row + start for part, start in zip(parts, starts, strict=False) for row in part.members
        ]
        padded = np.full((len(members), max(map(len, members))), -1)
        for row, pointers in zip(padded, members, strict=True):
            row[: len(pointers)] = pointers
        names = ("genes", "neuron_fitness", "network_fitness", "contributions")
        joined = {name: np.hstack([getattr(part, name) for part in parts]) for name in names}
        return cls(members=padded, **joined)

    @property
    def size(self) -> int:
        """Return the number of neurons."""
        return self.genes.shape[1]

    def enlarge(self, size: int) -> None:
        """Make room for more neurons, which no network holds yet."""
        more = (0, max(0, size - self.size))
        self.genes = np.pad(self.genes, ((0, 0), more))
        self.neuron_fitness, self.contributions = (
            np.pad(own, more) for own in (self.neuron_fitness, self.contributions)
        )

    def drop_unused(self) -> None:
        """Remove the neurons that no network holds."""
        kept = self.in_use()
        self.genes, self.members = self.genes[:, kept], (kept.cumsum() - 1)[self.members]
        self.neuron_fitness, self.contributions = (
            self.neuron_fitness[kept],
            self.contributions[kept],
        )

    def in_use(self) -> np.ndarray:
        """Return a mask of the neurons that some network holds."""
        return np.bincount(self.members.ravel() + 1, minlength=self.size + 1)[1:] > 0

    def neurons_best_first(self, rng: np.random.Generator) -> np.ndarray:
        """Rank the neurons, with the unused ones last and ties in random order."""
        return np.lexsort((rng.random(self.size), -self.neuron_fitness, ~self.in_use()))

    def networks_best_first(self) -> np.ndarray:
        """Rank the networks."""
        return np.argsort(-self.network_fitness, kind="stable")

    def replace_neurons(self, slots: np.ndarray, genes: np.ndarray, parents: np.ndarray) -> None:
        """Write children over neurons. Until measured, they contribute like their parents."""
        self.contributions[slots] = self.contributions[parents]
        self.genes[:, slots] = genes

    def write_back(self, networks: np.ndarray, learned: np.ndarray) -> None:
        """Set each neuron's first genes to their mean over the networks that trained it."""
        neurons, means = mean_by_neuron(self.members[networks], learned)
        self.genes[: len(learned), neurons] = means

    def remember(self, networks: np.ndarray, measured: np.ndarray) -> None:
        """Set each neuron's contribution to its mean over the networks that measured it."""
        neurons, means = mean_by_neuron(self.members[networks], measured[None])
        self.contributions[neurons] = means[0]

    def assign_credit(
        self, credit: CreditStrategy, evaluated: np.ndarray, measured: np.ndarray
    ) -> None:
        """Give the neurons their fitness, from the contributions in the evaluated networks."""
        if len(evaluated):
            self.remember(evaluated, measured)
        contributions = self.contributions[self.members]
        unmeasured = np.isnan(contributions)
        if unmeasured.any():
            contributions[unmeasured] = np.nanmedian(self.contributions)
        contributions[evaluated] = measured
        fitness = credit.accumulate(self.members, self.network_fitness, contributions, self.size)
        self.neuron_fitness = checked_credit(fitness, (self.size,), credit, "accumulate")

    def summary(self) -> dict[str, float]:
        """Return the figures that the paper plots for a generation."""
        in_use = self.neuron_fitness[self.in_use()]
        return {
            "best_fitness": float(self.network_fitness.max()),
            "mean_fitness": float(self.network_fitness.mean()),
            "max_neuron_fitness": float(in_use.max()),
            "mean_neuron_fitness": float(in_use.mean()),
            "neurons_in_use": len(in_use),
        }


def mean_by_neuron(members: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the neurons in `members`, and the means of ``values[:, i, j]`` for each."""
    pointers = members.ravel()
    order = np.argsort(pointers, kind="stable")
    neurons, starts, counts = np.unique(pointers[order], return_index=True, return_counts=True)
    sums = np.add.reduceat(values.reshape(len(values), len(order))[:, order], starts, axis=1)
    return neurons, sums / counts


def checked_credit(
    result: np.ndarray, shape: tuple[int, ...], credit: CreditStrategy, method: str
) -> np.ndarray:
    """Return what a credit strategy gave, unless it is unusable."""
    result = np.asarray(result, dtype=np.float64)
    if result.shape != shape or not np.isfinite(result).all():
        problem = f"shape {result.shape}" if result.shape != shape else "NaN or infinity"
        raise ValueError(
            f"{type(credit).__name__}.{method} must return finite numbers of shape {shape}, "
            f"got {problem}."
        )
    return result
