"""Where each part of a neuron lies in its vector of genes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

# Outside this range of log widths, float32 exponents lose their meaning.
LOG_WIDTH_RANGE = (-3.8, 6.7)


@dataclass(frozen=True)
class Layout:
    """Slices of the first axis of an array of genes.

    A neuron has a centre and a width for each feature, optionally a tilt for each feature,
    and a weight for each output.
    """

    n_features: int
    n_outputs: int
    tilted: bool

    @property
    def centers(self) -> slice:
        """Return the place of the centres."""
        return slice(0, self.n_features)

    @property
    def widths(self) -> slice:
        """Return the place of the widths."""
        return slice(self.n_features, 2 * self.n_features)

    @property
    def tilts(self) -> slice:
        """Return the place of the tilts, which is empty without them."""
        return slice(2 * self.n_features, (2 + self.tilted) * self.n_features)

    @property
    def shape(self) -> slice:
        """Return the place of centres, widths and tilts together."""
        return slice(0, self.tilts.stop)

    @property
    def weights(self) -> slice:
        """Return the place of the output weights."""
        return slice(self.tilts.stop, self.n_genes)

    @property
    def n_genes(self) -> int:
        """Return the number of genes in a neuron."""
        return self.tilts.stop + self.n_outputs


@dataclass
class Networks:
    """Networks of equal size, in the form in which they learn together.

    `values` has the layout of genes, but holds the logarithms of the widths: a width then
    stays positive, and learns at the same pace whatever its size. An infinite width marks a
    feature that the neuron does not use, and stays infinite.
    """

    layout: Layout
    values: np.ndarray  # (n_genes, n_networks, n_neurons)
    bias: np.ndarray  # (n_outputs, n_networks, 1)
    coef: np.ndarray  # (n_networks, n_outputs, n_trend): the linear part

    @classmethod
    def from_genes(
        cls, layout: Layout, genes: np.ndarray, n_trend: int = 0, dtype: DTypeLike = np.float32
    ) -> Networks:
        """Build networks from genes of shape (n_genes, n_networks, n_neurons)."""
        values = np.array(genes, dtype=dtype, order="C")
        np.log(values[layout.widths], out=values[layout.widths])
        bias = np.zeros((layout.n_outputs, values.shape[1], 1), dtype=dtype)
        coef = np.zeros((values.shape[1], layout.n_outputs, n_trend), dtype=dtype)
        networks = cls(layout, values, bias, coef)
        networks.bound_widths()
        return networks

    def to_genes(self) -> np.ndarray:
        """Return the genes that `from_genes` would turn into these neurons."""
        genes = self.values.copy()
        np.exp(genes[self.layout.widths], out=genes[self.layout.widths])
        return genes

    def __len__(self) -> int:
        return self.values.shape[1]

    @property
    def n_neurons(self) -> int:
        """Return the number of neurons in each network."""
        return self.values.shape[2]

    @property
    def weights(self) -> np.ndarray:
        """Return a view of the weights, of shape (n_networks, n_outputs, n_neurons)."""
        return self.values[self.layout.weights].transpose(1, 0, 2)

    def pick(self, chosen: int | np.ndarray) -> Networks:
        """Return a copy of one network, or of several."""
        some = np.atleast_1d(chosen)
        values, bias = self.values.take(some, axis=1), self.bias.take(some, axis=1)
        return Networks(self.layout, values, bias, self.coef[some])

    def put(self, place: int, one: Networks) -> None:
        """Write one network over the one at this place."""
        self.values[:, place], self.bias[:, place] = one.values[:, 0], one.bias[:, 0]
        self.coef[place] = one.coef[0]

    def copy(self) -> Networks:
        """Return a copy of all the networks."""
        return Networks(self.layout, self.values.copy(), self.bias.copy(), self.coef.copy())

    def bound_widths(self) -> None:
        """Bring the widths back into their range."""
        widths = self.values[self.layout.widths]
        np.maximum(widths, LOG_WIDTH_RANGE[0], out=widths)
        widths[(widths > LOG_WIDTH_RANGE[1]) & (widths < np.inf)] = LOG_WIDTH_RANGE[1]


def draw_weights(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Return random output weights."""
    return rng.uniform(-0.1, 0.1, shape)
