"""How Gaussian neurons are born: at random, by the paper's operators, or near a site."""

from dataclasses import dataclass

import numpy as np

from .._rbf.genes import LOG_WIDTH_RANGE, Layout, draw_weights

_NARROWEST, _WIDEST = np.exp(LOG_WIDTH_RANGE)


@dataclass(frozen=True)
class Gaussians:
    """Variation operators for Gaussian neurons. Each column of genes is a neuron."""

    layout: Layout
    mutation_rate: float
    first_width: float
    tilted_share: float

    def create(self, sites: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a random neuron at each column of `sites`."""
        layout, count = self.layout, sites.shape[1]
        # Distances between standardised rows grow with this, and so must the first widths.
        reach = np.sqrt(max(1, layout.n_features))
        genes = np.empty((layout.n_genes, count), dtype=np.float32)
        genes[layout.centers] = _near(sites, rng)
        genes[layout.widths] = reach * self.first_width * rng.uniform(0.5, 1.5, sites.shape)
        if layout.tilted:
            # A tilt of zero has no gradient, so these neurons and their children stay upright.
            tilted = rng.random(count) < self.tilted_share
            genes[layout.tilts] = tilted * rng.normal(0, 0.1 / reach, sites.shape)
        genes[layout.weights] = draw_weights((layout.n_outputs, count), rng)
        return genes

    def cross(self, first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw each gene uniformly between the parents' values."""
        return first + rng.random(first.shape, dtype=np.float32) * (second - first)

    def mutate(self, genes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Add standard normal noise to each gene, with the probability `mutation_rate`."""
        layout, genes = self.layout, genes.copy()
        noise = np.zeros_like(genes)
        hit = rng.random(genes.shape) < self.mutation_rate
        noise[hit] = rng.standard_normal(np.count_nonzero(hit))
        noise[layout.tilts] /= max(1, layout.n_features)
        genes += noise
        genes[layout.widths] = np.abs(genes[layout.widths]).clip(_NARROWEST, _WIDEST)
        return genes

    def propose(
        self, parents: np.ndarray, sites: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return a child of each parent, by one of five moves.

        Each column of `sites` is a place where the error is large.
        """
        layout, children = self.layout, parents.copy()
        centers, widths = children[layout.centers], children[layout.widths]
        n_features, count = centers.shape
        if not n_features:
            return children
        sites = _near(sites, rng)
        moves = rng.choice(5, count, p=[0.55, 0.1, 0.2, 0.1, 0.05])
        moved, split, sparse, refined, mutated = np.equal.outer(np.arange(5), moves)

        # The parent's shape, narrower, at the site.
        centers[:, moved] = sites[:, moved]
        widths[:, moved] *= np.exp(rng.uniform(-1, 0, moved.sum()))

        # One part of the parent's region.
        reach = np.minimum(widths[:, split], 1)
        centers[:, split] += 0.5 * reach * rng.standard_normal(reach.shape)
        widths[:, split] *= 0.7

        # A bump along about two features at the site: alone, or within the parent's region.
        widths[:, sparse] = 30 * np.sqrt(n_features)
        children[layout.tilts, sparse] = 0
        for neurons in (sparse, sparse, refined):
            at = rng.integers(n_features, size=neurons.sum()), np.flatnonzero(neurons)
            centers[at] = sites[at]
            widths[at] = np.exp(rng.uniform(-2.8, 0.5, len(at[0])))

        children[:, mutated] = self.mutate(children[:, mutated], rng)
        widths.clip(_NARROWEST, _WIDEST, out=widths)
        return children


def _near(sites: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Blur rows, so that a saved population holds no training row."""
    blurred = sites + rng.normal(0, 0.05, sites.shape)
    # Rounding would undo that in discrete features. Where enough of them could single out a row,
    # some take another row's value.
    n_values = 1 + np.count_nonzero(np.diff(np.sort(sites, axis=1), axis=1), axis=1)
    is_discrete = n_values <= min(8, sites.shape[1] // 4)
    if np.count_nonzero(is_discrete) < 12:
        return blurred
    exchanged = is_discrete[:, None] & (rng.random(sites.shape) < 0.4)
    return np.where(exchanged, rng.permuted(blurred, axis=1), blurred)
