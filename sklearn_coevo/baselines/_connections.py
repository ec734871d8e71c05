"""SANE's neuron: a sigmoid unit whose genes are (label, weight) connections."""

from dataclasses import dataclass

import numpy as np

LABELS, WEIGHTS = slice(0, None, 2), slice(1, None, 2)


@dataclass(frozen=True)
class Connections:
    """Variation operators for sigmoid units. Each column of genes is a unit.

    Labels and weights alternate. A label below `n_inputs` names an input, and the others name
    the outputs. A random label is an output half of the time, however many inputs there are.
    """

    n_inputs: int
    n_outputs: int
    n_connections: int
    mutation_rate: float

    def create(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return random units."""
        shape = (self.n_connections, count)
        genes = np.empty((2 * self.n_connections, count))
        genes[LABELS] = self._draw_labels(shape, rng)
        genes[WEIGHTS] = rng.standard_normal(shape)
        return genes

    def cross(self, first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Take the genes before a random cut from the first parent, and the rest from the other."""
        cuts = rng.integers(1, len(first), first.shape[1])
        return np.where(np.arange(len(first))[:, None] < cuts, first, second)

    def mutate(self, genes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Redraw labels and add standard normal noise to weights, at the mutation rate."""
        genes = genes.copy()
        hit = rng.random(genes.shape) < self.mutation_rate
        genes[LABELS][hit[LABELS]] = self._draw_labels(int(hit[LABELS].sum()), rng)
        genes[WEIGHTS][hit[WEIGHTS]] += rng.standard_normal(np.count_nonzero(hit[WEIGHTS]))
        return genes

    def decode(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the units' weights, of shapes (..., n_inputs) and (..., n_outputs).

        `genes` has the shape (n_genes, ...). Connections with the same label add up.
        """
        n_labels, units = self.n_inputs + self.n_outputs, genes[0]
        places = genes[LABELS].astype(np.intp) + n_labels * np.arange(units.size).reshape(
            units.shape
        )
        sums = np.bincount(places.ravel(), genes[WEIGHTS].ravel(), units.size * n_labels)
        sums = sums.reshape(*units.shape, n_labels)
        return sums[..., : self.n_inputs], sums[..., self.n_inputs :]

    def _draw_labels(self, shape: int | tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        inputs = rng.integers(self.n_inputs, size=shape)
        outputs = self.n_inputs + rng.integers(self.n_outputs, size=shape)
        return np.where(rng.random(shape) < 0.5, inputs, outputs)
