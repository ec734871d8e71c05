import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_coevo._evolution.generation import Outcome, evaluate_populations
from sklearn_coevo._evolution.populations import Populations, fitness_of
from sklearn_coevo.credit import CreditStrategy


@pytest.fixture
def populations():
    """Five neurons of two genes, in three networks. No network holds neuron 4."""
    genes = np.arange(10.0).reshape(2, 5)
    members = np.array([[0, 1], [1, 2], [3, 3]])
    return Populations(genes, members, np.zeros(5), np.ones(3), np.full(5, np.nan))


def test_fitness_is_the_inverse_error_and_finite():
    assert_allclose(fitness_of(np.array([0.25, 2])), [4, 0.5])
    assert np.isfinite(fitness_of(np.zeros(1)))


def test_a_new_network_holds_no_neuron_twice():
    members = Populations.start(np.zeros((3, 12)), 20, 10, np.random.default_rng(0)).members
    assert [len(set(network)) for network in members] == [10] * 20
    assert set(members.ravel()) == set(range(12))


def test_write_back_averages_over_the_networks_that_trained_a_neuron(populations):
    populations.write_back(np.array([1, 0]), np.array([[[10.0, 20], [30, 50]]]))
    assert_array_equal(populations.genes, [[30, 30, 20, 3, 4], [5, 6, 7, 8, 9]])


def test_unused_neurons_rank_below_those_of_negative_credit(populations):
    populations.neuron_fitness = np.array([-1.0, 5, -9, 2, 0])
    assert list(populations.neurons_best_first(np.random.default_rng(0))) == [1, 3, 0, 2, 4]


def test_dropping_unused_neurons_leaves_every_network_its_own(populations):
    populations.members[0] = [4, 1]  # now no network holds neuron 0
    populations.neuron_fitness = np.arange(5.0)
    before = populations.genes[:, populations.members]
    populations.drop_unused()
    assert_array_equal(populations.genes[:, populations.members], before)
    assert_array_equal(populations.neuron_fitness, [1, 2, 3, 4])


def test_a_generation_by_hand(populations):
    populations.members[0, 0] = 2

    def evaluate(genes):
        assert_array_equal(genes[0], [[2, 1], [1, 2], [3, 3]])
        contributions = np.array([[1.0, 2], [3, 4], [5, 6]])
        return Outcome(np.array([1.0, 10, 100]), np.arange(3), contributions, genes[:1] + 0.5)

    evaluate_populations(populations, evaluate, CreditStrategy())
    assert_array_equal(populations.genes[0], [0, 1.5, 2.5, 3.5, 4])
    assert_array_equal(populations.neuron_fitness, [0, 32, 41, 1100, 0])
    assert populations.summary() == {
        "best_fitness": 100,
        "mean_fitness": 37,
        "max_neuron_fitness": 1100,
        "mean_neuron_fitness": 391,
        "neurons_in_use": 3,
    }


def test_estimated_networks_use_the_last_measured_contributions(populations):
    populations.assign_credit(CreditStrategy(), np.array([0]), np.array([[2.0, 4]]))
    # Neurons 2 and 3 were never measured, and count as the median neuron.
    assert_array_equal(populations.neuron_fitness, [2, 8, 3, 6, 0])
    populations.replace_neurons(np.array([2]), np.zeros((2, 1)), parents=np.array([0]))
    populations.assign_credit(CreditStrategy(), np.array([2]), np.array([[1.0, 1]]))
    assert_array_equal(populations.neuron_fitness, [2, 8, 2, 2, 0])


def test_joined_populations_point_to_their_own_neurons(populations):
    other = Populations.start(np.full((2, 3), -1.0), 1, 3, np.random.default_rng(0))
    joined = Populations.join([other, populations])
    assert sorted(joined.members[0]) == [0, 1, 2]
    assert_array_equal(joined.members[1:], [[3, 4, -1], [4, 5, -1], [6, 6, -1]])
    assert_array_equal(joined.genes[:, 3:], populations.genes)
    assert joined.in_use().tolist() == [True] * 7 + [False]
