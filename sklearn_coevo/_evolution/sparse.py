"""How neurons are born if some or all of them use only a few of the user's columns."""

import numpy as np

from .gaussians import MOVES, Gaussians

_LOG_WIDTHS = (-0.8, 0.85)  # their range along a column that a neuron takes up


class MixedGaussians(Gaussians):
    """A sparse neuron has an infinite width along the other columns, and so have its children."""

    def create(self, sites: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a neuron at each site. Sparse ones start on one column each, in turn."""
        genes = super().create(sites, rng)
        sparse = genes[:, : round(self.births.sparse_share * sites.shape[1])]
        sparse[self.layout.widths], sparse[self.layout.tilts] = np.inf, 0
        if len(self.source):
            columns = np.resize(rng.permutation(np.unique(self.source)), sparse.shape[1])
            self._take_up(sparse, sparse[self.layout.centers], self.source[:, None] == columns, rng)
        return genes

    def cross(self, first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Keep the first parent's columns, and cross it with the second where both use one."""
        shared = np.isfinite(first[self.layout.widths] + second[self.layout.widths])
        crossed = np.ones(first.shape, dtype=bool)
        crossed[self.layout.centers] = crossed[self.layout.widths] = shared
        crossed[self.layout.tilts] = ~self._is_sparse(first)
        mixed = super().cross(np.where(crossed, first, 0), np.where(crossed, second, 0), rng)
        return np.where(crossed, mixed, first)

    def mutate(self, genes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Mutate the genes that are in use."""
        mutated = super().mutate(genes, rng)
        mutated[self.layout.tilts, self._is_sparse(genes)] = 0
        return np.where(np.isinf(genes), genes, mutated)

    def _children(
        self,
        parents: np.ndarray,
        sites: np.ndarray,
        feature_scores: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Return a child of each parent, which is sparse if the parent is."""
        children, is_sparse = np.empty_like(parents), self._is_sparse(parents)
        for chosen, breed in ((~is_sparse, super()._children), (is_sparse, self._sparse_children)):
            if chosen.any():
                found = breed(parents[:, chosen], sites[:, chosen], feature_scores, rng)
                children[:, chosen] = found
        return children

    def _is_sparse(self, genes: np.ndarray) -> np.ndarray:
        # On a narrow table a sparse neuron may come to use every column.
        return np.isinf(genes[self.layout.widths]).any(axis=0) | (self.births.sparse_share == 1)

    def _sparse_children(
        self,
        parents: np.ndarray,
        sites: np.ndarray,
        feature_scores: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Return children that keep some of their parents' columns, and take up one at the site."""
        children, count = parents.copy(), parents.shape[1]
        centers, widths = children[self.layout.centers], children[self.layout.widths]
        columns, places = np.unique(self.source, return_inverse=True)
        used = np.zeros((len(columns), count), dtype=bool)
        used[places] = np.isfinite(widths)
        # Each child keeps a random number of its parent's columns, and room for one more.
        ranks = np.where(used, rng.random(used.shape), 2).argsort(axis=0).argsort(axis=0)
        kept = used & (ranks < rng.integers(self.births.max_features, size=count))
        widths[~kept[places]] = np.inf
        moved = rng.random(count) < MOVES[0]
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
        reach = new.sum(axis=0) ** 0.25
        widths = reach * np.exp(rng.uniform(*_LOG_WIDTHS, new.shape[1]))
        np.copyto(genes[self.layout.centers], sites, where=new)
        np.copyto(genes[self.layout.widths], widths, where=new)
