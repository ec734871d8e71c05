"""How Gaussian neurons are born: at random, by the paper's operators, or near a site."""

from dataclasses import dataclass

import numpy as np

from .._rbf.genes import LOG_WIDTH_RANGE, Layout, draw_weights

_NARROWEST, _WIDEST = np.exp(LOG_WIDTH_RANGE)
_BLUR = 0.05  # the noise on a row that a neuron is born at, so that no saved file holds the row
MOVES = (0.7, 0.125, 0.125, 0.05)  # a child's chances to move, split, refine and mutate
_NARROWING = (-1, 0)  # the range of the log factor on the widths of a child that moves
BUMP_WIDTHS = (-2.8, 0.5)  # the range of a child's log width along a column that it takes up


@dataclass(frozen=True)
class Births:
    """What an architecture's new neurons look like."""

    width: float  # relative to the distance between rows
    tilted_share: float
    renewal: float  # the mean share of a network that guided breeding replaces by new neurons
    width_spread: float = 0.5  # widths are drawn from within this share of `width`
    sparse_share: float = 0.0  # these neurons use at most `max_features` columns, and no tilt
    max_features: int = 1
    hides_discrete_rows: bool = True


@dataclass(frozen=True)
class Gaussians:
    """Variation operators for Gaussian neurons. Each column of genes is a neuron."""

    layout: Layout
    births: Births
    mutation_rate: float
    source: np.ndarray  # the user's column of each feature

    def create(self, sites: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a random neuron at each column of `sites`."""
        layout, births, count = self.layout, self.births, sites.shape[1]
        # Distances between standardised rows grow with this, and so must the first widths.
        reach = np.sqrt(max(1, layout.n_features))
        genes = np.empty((layout.n_genes, count), dtype=np.float32)
        genes[layout.centers] = self._near(sites, rng)
        spread = rng.uniform(1 - births.width_spread, 1 + births.width_spread, sites.shape)
        genes[layout.widths] = reach * births.width * spread
        if layout.tilted:
            # A tilt of zero has no gradient, so these neurons and their children stay upright.
            tilted = rng.random(count) < births.tilted_share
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
        self,
        parents: np.ndarray,
        sites: np.ndarray,
        feature_scores: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Return a child of each parent.

        Each column of `sites` is a place where the error is large, and `feature_scores` says how
        strongly the error follows each feature.
        """
        if not self.layout.n_features:
            return parents.copy()
        return self._children(parents, self._near(sites, rng), feature_scores, rng)

    def _children(
        self,
        parents: np.ndarray,
        sites: np.ndarray,
        feature_scores: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        layout, children = self.layout, parents.copy()
        centers, widths = children[layout.centers], children[layout.widths]
        n_features, count = centers.shape
        moves = rng.choice(4, count, p=MOVES)
        moved, split, refined, mutated = np.equal.outer(np.arange(4), moves)

        # The parent's shape, narrower, at the site.
        centers[:, moved] = sites[:, moved]
        widths[:, moved] *= np.exp(rng.uniform(*_NARROWING, moved.sum()))

        # One part of the parent's region.
        reach = np.minimum(widths[:, split], 1)
        centers[:, split] += 0.5 * reach * rng.standard_normal(reach.shape)
        widths[:, split] *= 0.7

        # A bump along one feature at the site, within the parent's region.
        at = rng.integers(n_features, size=refined.sum()), np.flatnonzero(refined)
        centers[at] = sites[at]
        widths[at] = np.exp(rng.uniform(*BUMP_WIDTHS, len(at[0])))

        children[:, mutated] = self.mutate(children[:, mutated], rng)
        widths.clip(_NARROWEST, _WIDEST, out=widths)
        return children

    def _near(self, sites: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        blurred = sites + rng.normal(0, _BLUR, sites.shape)
        if not self.births.hides_discrete_rows or not sites.size:
            return blurred
        # Rounding would undo the blur in discrete features. The more of them there are to single
        # out a row, the more take another row's value.
        n_values = 1 + np.count_nonzero(np.diff(np.sort(sites, axis=1), axis=1), axis=1)
        discreteness = np.clip(2 - n_values / min(6, 1 + sites.shape[1] / 8), 0, 1)
        chance = 0.4 * np.clip(discreteness.sum() / 16 - 0.5, 0, 1)
        exchanged = rng.random(sites.shape) < chance * discreteness[:, None]
        return np.where(exchanged, rng.permuted(blurred, axis=1), blurred)
