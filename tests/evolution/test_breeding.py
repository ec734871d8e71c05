from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_coevo._evolution import sane
from sklearn_coevo._evolution.gaussians import Births, Gaussians
from sklearn_coevo._evolution.guided import Sizes, breed_guided
from sklearn_coevo._evolution.populations import Populations
from sklearn_coevo._evolution.sparse import MixedGaussians
from sklearn_coevo._rbf.genes import Layout

NAME, MATE, MUTATED = range(3)
BIRTHS = Births(width=1.0, tilted_share=0.5, renewal=0.2, hides_discrete_rows=False)


class Pedigree:
    """Neurons whose genes tell their parents, and whether they were offered for mutation."""

    def cross(self, first, second, rng):
        return np.stack([first[NAME], second[NAME], first[MUTATED]])

    def mutate(self, genes, rng):
        return genes + np.array([[0], [0], [1]])


def table_1(seed=0):
    """Return 360 neurons and 20 networks, and the neurons' names from best to worst."""
    rng = np.random.default_rng(seed)
    genes = np.stack([np.arange(360.0), np.full(360, -1), np.zeros(360)])
    populations = Populations.start(genes, 20, 18, rng)
    populations.network_fitness = rng.random(20)
    populations.neuron_fitness = rng.normal(size=360)
    used = set(populations.members.ravel())
    ranking = sorted(used, key=lambda neuron: -populations.neuron_fitness[neuron])
    return populations, ranking, rng


def test_90_neurons_write_a_child_and_a_copy_over_the_worst_180():
    populations, ranking, rng = table_1()
    sane.breed_sane(populations, Pedigree(), rng)
    names, mates, mutated = populations.genes
    assert_array_equal(names[:180], ranking[:180])
    assert (mates[:180] == -1).all()
    is_child = mates >= 0
    assert sorted(names[is_child]) == sorted(ranking[:90])
    assert set(mates[is_child]) | set(names[180:]) <= set(ranking[:90])
    assert (names != mates).all()
    assert_array_equal(mutated, np.arange(360) >= 90)


def test_6_networks_breed_and_pointers_follow_their_neurons(monkeypatch):
    monkeypatch.setattr(sane, "POINTER_MUTATION_RATE", 0)
    populations, ranking, rng = table_1()
    best_first = populations.members[np.argsort(-populations.network_fitness)]
    expected = [[ranking.index(neuron) for neuron in network] for network in best_first]
    sane.breed_sane(populations, Pedigree(), rng)
    members, breeders = populations.members.tolist(), expected[:6]
    assert members[:8] == expected[:8]
    crossings = [a[:i] + b[i:] for a in breeders for b in breeders if a != b for i in range(1, 18)]
    assert sum(network in breeders for network in members[8:]) == 6
    assert sum(network in crossings for network in members[8:]) >= 6
    assert all(network in crossings or network in breeders for network in members[8:])


def test_one_pointer_in_a_hundred_mutates_and_none_of_a_breeder(monkeypatch):
    def offspring():
        for seed in range(40):
            populations, _, rng = table_1(seed)
            sane.breed_sane(populations, Pedigree(), rng)
            yield populations.members

    mutated = np.array(list(offspring()))
    monkeypatch.setattr(sane, "POINTER_MUTATION_RATE", 0)
    changed = mutated != np.array(list(offspring()))
    assert not changed[:, :6].any()
    assert changed[:, 6:].mean() == pytest.approx(0.01, abs=0.003)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("n_networks", [1, 2, 3, 5])
def test_tiny_populations_keep_their_best(size, n_networks):
    rng = np.random.default_rng(0)
    genes = np.stack([np.arange(size), np.full(size, -1), np.zeros(size)])
    populations = Populations.start(genes, n_networks, 1, rng)
    best = populations.members[0, 0]
    populations.neuron_fitness[best] = populations.network_fitness[0] = 1
    sane.breed_sane(populations, Pedigree(), rng)
    assert populations.members.shape == (n_networks, 1)
    assert populations.members.max() < size
    assert populations.genes[NAME, populations.members[0, 0]] == best


def test_the_papers_crossover_and_mutation():
    rng = np.random.default_rng(0)
    gaussians = Gaussians(Layout(2, 1, False), BIRTHS, 0.1, np.arange(2))
    first = np.full((5, 4000), 1, dtype=np.float32)
    children = gaussians.cross(first, first + 2, rng)
    assert np.quantile(children, [0, 0.25, 1]) == pytest.approx([1, 1.5, 3], abs=0.03)
    mutants = gaussians.mutate(first, rng)
    assert (first == 1).all()
    assert (mutants != 1).mean() == pytest.approx(0.1, abs=0.01)
    centers = mutants[gaussians.layout.centers]
    assert centers[centers != 1].std() == pytest.approx(1, abs=0.1)
    assert (mutants[gaussians.layout.widths] > 0).all()


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_sparse_neurons_take_whole_columns_and_keep_to_their_limit(limit):
    rng, layout, source = np.random.default_rng(0), Layout(7, 2, True), np.r_[0, 1, 1, 1, 3, 4, 5]
    gaussians = MixedGaussians(
        layout, replace(BIRTHS, sparse_share=1, max_features=limit), 0.5, source
    )
    sites, counts = rng.normal(size=(7, 60)), set()
    genes = gaussians.create(sites, rng)
    for _ in range(6):
        genes = gaussians.propose(genes, sites, rng.random(7), rng)
        genes = gaussians.mutate(gaussians.cross(genes, genes[:, ::-1], rng), rng)
        used = np.isfinite(genes[layout.widths])
        counts |= {len(set(source[own])) for own in used.T}
        assert (used[1:4] == used[1]).all()
        assert not np.isnan(genes).any()
        assert not genes[layout.tilts].any()
    assert counts == set(range(1, limit + 1))


def test_in_a_mixed_population_each_child_is_dense_or_sparse_as_its_parent_is():
    rng, layout = np.random.default_rng(0), Layout(6, 1, True)
    births = replace(BIRTHS, sparse_share=0.25, max_features=2)
    gaussians, sites = MixedGaussians(layout, births, 0.5, np.arange(6)), rng.normal(size=(6, 40))
    genes = gaussians.create(sites, rng)
    for _ in range(6):
        genes = gaussians.propose(genes, sites, rng.random(6), rng)
        genes = gaussians.mutate(gaussians.cross(genes, genes[:, ::-1], rng), rng)
        n_used = np.isfinite(genes[layout.widths]).sum(axis=0)
        assert set(n_used[:10]) <= {1, 2}
        assert set(n_used[10:]) == {6}
        assert not genes[layout.tilts, :10].any()
        assert not np.isnan(genes).any()


class FarthestFirst:
    """A guide that points to 100, and chooses the neurons with the greatest centres."""

    def sites(self, count):
        return np.full((1, count), 100.0)

    def feature_scores(self):
        return np.ones(1)

    def chooser(self, genes):
        return lambda kept, candidates, count: candidates[np.argsort(-genes[0, candidates])[:count]]


@pytest.mark.parametrize("shape", [(1, 10, 40), (4, 10, 40), (4, 16, 64)], ids=str)
def test_guided_breeding_keeps_the_best_neurons_of_the_best_network_as_it_grows(shape):
    rng = np.random.default_rng(0)
    gaussians = Gaussians(Layout(1, 1, False), BIRTHS, 0.1, np.arange(1))
    populations = Populations.start(gaussians.create(np.zeros((1, 40)), rng), 4, 10, rng)
    populations.network_fitness[2], populations.neuron_fitness[:] = 1, -np.arange(40)
    best, genes = np.sort(populations.members[2]), populations.genes.copy()
    breed_guided(populations, gaussians, FarthestFirst(), Sizes(*shape), 0.2, rng)
    assert (*populations.members.shape, populations.size) == shape
    assert_array_equal(populations.genes[:, best], genes[:, best])
    assert (populations.genes[1] > 0).all()
    for network in populations.members:
        assert len(set(network)) == len(network)
        assert set(best[:7]) <= set(network)
        assert (populations.genes[0, np.setdiff1d(network, best)] > 99).all()
    assert set(populations.members[-1]) != set(best)
