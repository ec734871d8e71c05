"""How Gaussian neurons are born: at random, by the paper's operators, or near a site."""

from dataclasses import dataclass

import numpy as np

from .._rbf.genes import LOG_WIDTH_RANGE, Layout, draw_weights
from .._rbf.kind import Kind

_NARROWEST, _WIDEST = np.exp(LOG_WIDTH_RANGE)


@dataclass(frozen=True)
class Births:
    """The constants of the variation operators. Widths are ranges of logarithms."""

    blur: float  # the noise on a row that a neuron is born at, so that no saved file holds the row
    narrowing: tuple[float, float]  # of a child that moves to a site
    bump_widths: tuple[float, float]  # of a child along a column that it takes up
    moves: tuple[float, float, float, float]  # the chances to move, split, refine and mutate


@dataclass(frozen=True)
class Gaussians:
    """Variation operators for Gaussian neurons. Each column of genes is a neuron."""

    layout: Layout
    kind: Kind
    births: Births
    mutation_rate: float
    source: np.ndarray  # the user's column of each feature
    hides_discrete_rows: bool

    def create(self, sites: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a random neuron at each column of `sites`."""
        layout, kind, count = self.layout, self.kind, sites.shape[1]
        # Distances between standardised rows grow with this, and so must the first widths.
        reach = np.sqrt(max(1, layout.n_features))
        genes = np.empty((layout.n_genes, count), dtype=np.float32)
        genes[layout.centers] = self._near(sites, rng)
        spread = 1 if kind.tied else rng.uniform(0.5, 1.5, sites.shape)
        genes[layout.widths] = reach * kind.width * spread
        if layout.tilted:
            # A tilt of zero has no gradient, so these neurons and their children stay upright.
            tilted = rng.random(count) < kind.tilted_share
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
        layout, births, children = self.layout, self.births, parents.copy()
        centers, widths = children[layout.centers], children[layout.widths]
        n_features, count = centers.shape
        if not n_features:
            return children
        sites = self._near(sites, rng)
        moves = rng.choice(4, count, p=births.moves)
        moved, split, refined, mutated = np.equal.outer(np.arange(4), moves)

        # The parent's shape, narrower, at the site.
        centers[:, moved] = sites[:, moved]
        widths[:, moved] *= np.exp(rng.uniform(*births.narrowing, moved.sum()))

        # One part of the parent's region.
        reach = np.minimum(widths[:, split], 1)
        centers[:, split] += 0.5 * reach * rng.standard_normal(reach.shape)
        widths[:, split] *= 0.7

        # A bump along one feature at the site, within the parent's region.
        at = rng.integers(n_features, size=refined.sum()), np.flatnonzero(refined)
        centers[at] = sites[at]
        widths[at] = np.exp(rng.uniform(*births.bump_widths, len(at[0])))

        children[:, mutated] = self.mutate(children[:, mutated], rng)
        widths.clip(_NARROWEST, _WIDEST, out=widths)
        return children

    def _near(self, sites: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        blurred = sites + rng.normal(0, self.births.blur, sites.shape)
        if not self.hides_discrete_rows or not sites.size:
            return blurred
        # Rounding would undo the blur in discrete features. The more of them there are to single
        # out a row, the more take another row's value.
        n_values = 1 + np.count_nonzero(np.diff(np.sort(sites, axis=1), axis=1), axis=1)
        discreteness = np.clip(2 - n_values / min(6, 1 + sites.shape[1] / 8), 0, 1)
        chance = 0.4 * np.clip(discreteness.sum() / 16 - 0.5, 0, 1)
        exchanged = rng.random(sites.shape) < chance * discreteness[:, None]
        return np.where(exchanged, rng.permuted(blurred, axis=1), blurred)


class SparseGaussians(Gaussians):
    """Neurons that use a few of the user's columns, and have an infinite width along the others."""

    def create(self, sites: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a neuron on one column at each site. The columns take turns."""
        genes = super().create(sites, rng)
        genes[self.layout.widths] = np.inf
        if len(self.source):
            columns = np.resize(rng.permutation(np.unique(self.source)), sites.shape[1])
            self._take_up(genes, genes[self.layout.centers], self.source[:, None] == columns, rng)
        return genes

    def cross(self, first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Keep the first parent's columns, and cross it with the second where both use one."""
        shared = np.isfinite(first[self.layout.widths] + second[self.layout.widths])
        crossed = np.ones(first.shape, dtype=bool)
        crossed[self.layout.centers] = crossed[self.layout.widths] = shared
        mixed = super().cross(np.where(crossed, first, 0), np.where(crossed, second, 0), rng)
        return np.where(crossed, mixed, first)

    def mutate(self, genes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Mutate the genes that are in use."""
        mutated = super().mutate(genes, rng)
        mutated[self.layout.tilts] = 0
        return np.where(np.isinf(genes), genes, mutated)

    def propose(
        self,
        parents: np.ndarray,
        sites: np.ndarray,
        feature_scores: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Return children that keep some of their parents' columns, and take up one at the site."""
        children, count = parents.copy(), parents.shape[1]
        if not len(self.source):
            return children
        centers, widths = children[self.layout.centers], children[self.layout.widths]
        sites, limit = self._near(sites, rng), self.kind.max_features or 1
        columns, places = np.unique(self.source, return_inverse=True)
        used = np.zeros((len(columns), count), dtype=bool)
        used[places] = np.isfinite(widths)
        # Each child keeps a random number of its parent's columns, and room for one more.
        ranks = np.where(used, rng.random(used.shape), 2).argsort(axis=0).argsort(axis=0)
        kept = used & (ranks < rng.integers(limit, size=count))
        widths[~kept[places]] = np.inf
        moved = rng.random(count) < self.births.moves[0]
        centers[:, moved] = sites[:, moved]
        # Columns are drawn by their score, by their use among the parents, and at random.
        column_scores = np.bincount(places, feature_scores) / np.sqrt(np.bincount(places)) + 1e-30
        chances = (
            column_scores / column_scores.sum() + used.sum(axis=1) / used.sum() + 1 / len(columns)
        )
        new = rng.choice(len(columns), count, p=chances / chances.sum())
        self._take_up(children, sites, places[:, None] == new, rng)
        return children

    def _take_up(
        self, genes: np.ndarray, sites: np.ndarray, new: np.ndarray, rng: np.random.Generator
    ) -> None:
        reach = self.kind.width * new.sum(axis=0) ** 0.25
        widths = reach * np.exp(rng.uniform(*self.births.bump_widths, new.shape[1]) / 2 + 0.6)
        np.copyto(genes[self.layout.centers], sites, where=new)
        np.copyto(genes[self.layout.widths], widths, where=new)
