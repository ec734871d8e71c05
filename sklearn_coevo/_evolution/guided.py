"""Guided breeding: many children are born, and networks adopt those that help them most."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from .gaussians import Gaussians
from .populations import Populations

# (kept neurons, candidate neurons, count) -> the candidates that complete the network best
type Chooser = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


class Sizes(NamedTuple):
    """The populations' sizes after breeding."""

    n_networks: int
    n_neurons: int  # in each network
    neuron_population: int


class Guide(Protocol):
    """What breeding may ask about the data."""

    def sites(self, count: int) -> np.ndarray:
        """Return points, one in each column, drawn where the leading network errs."""

    def feature_scores(self) -> np.ndarray:
        """Return how strongly the leading network's error follows each feature."""

    def chooser(self, genes: np.ndarray) -> Chooser:
        """Return a function that completes networks from these neurons."""


def breed_guided(
    populations: Populations,
    gaussians: Gaussians,
    guide: Guide,
    sizes: Sizes,
    renewal: float,
    rng: np.random.Generator,
) -> None:
    """Keep the better networks, refill the free neurons, and rebuild the other networks.

    Each new network is a surviving one whose neurons of least credit have made way for the
    best choice from the whole neuron population. `renewal` is their mean share.
    """
    n_networks, n_neurons = sizes.n_networks, sizes.n_neurons
    populations.enlarge(sizes.neuron_population)
    ranks = np.argsort(populations.neurons_best_first(rng))
    survivors = populations.members[populations.networks_best_first()[: -(-n_networks // 4)]]

    free = np.setdiff1d(np.arange(populations.size), survivors)
    # Tournaments of two on credit choose the parents.
    rivals = rng.choice(survivors.ravel(), (2, len(free)))
    parents = rivals[ranks[rivals].argmin(axis=0), np.arange(len(free))]
    sites, feature_scores = guide.sites(len(free)), guide.feature_scores()
    children = gaussians.propose(populations.genes[:, parents], sites, feature_scores, rng)
    populations.replace_neurons(free, children, parents)

    choose = guide.chooser(populations.genes)
    n_unchanged = len(survivors) if n_networks > 1 and n_neurons == survivors.shape[1] else 0
    populations.members = np.empty((n_networks, n_neurons), dtype=np.intp)
    populations.members[:n_unchanged] = survivors[:n_unchanged].reshape(-1, n_neurons)
    for network in range(n_unchanged, n_networks):
        parent = survivors[network % len(survivors)]
        share = renewal * rng.uniform(0.5, 1.5)
        n_new = max(1, round(share * n_neurons), n_neurons - len(parent))
        kept = parent[np.argsort(ranks[parent])][: n_neurons - n_new]
        candidates = np.setdiff1d(np.arange(populations.size), kept)
        populations.members[network] = np.concatenate([kept, choose(kept, candidates, n_new)])
