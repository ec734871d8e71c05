"""Pruning a merged network, on networks whose redundant neurons are known."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_coevo._engine.tuning import PRUNING
from sklearn_coevo._learning.losses import SquaredError
from sklearn_coevo._rbf.genes import Layout
from sklearn_coevo._rbf.network import add_up, network_of
from tests.builders import LOSSES, random_networks, random_rows, suited


def four_copies(layout, n_rows, seed=0):
    """Return a network that holds each of twelve neurons four times, and some rows."""
    rng = np.random.default_rng(seed)
    rows = random_rows(layout, n_rows, rng, n_trend=2)
    one = network_of(random_networks(layout, 1, 12, rng, n_trend=2), rows)
    return add_up([one] * 4), rows, rng


@pytest.mark.parametrize("name", ["squared_error", "quantile", "log_loss"])
@pytest.mark.parametrize("n_rows", [30, 3000])
@pytest.mark.parametrize("layout", [Layout(3, 1, False), Layout(4, 3, True)], ids=str)
def test_copies_go_and_the_outputs_stay(layout, n_rows, name):
    network, rows, rng = four_copies(layout, n_rows)
    pruned = PRUNING.prune(network, suited(rows, LOSSES[name]), LOSSES[name], 1e-4, np.inf, rng)
    assert len(np.unique(pruned.centers, axis=0)) == len(pruned.centers) == 12
    new = rng.normal(size=(200, rows.features.shape[1]))
    assert_allclose(pruned.predict(new), network.predict(new), atol=1e-2)


@pytest.mark.parametrize("seed", range(5))
def test_noisier_targets_allow_fewer_neurons_within_the_stated_loss(seed):
    rng, layout = np.random.default_rng(seed), Layout(2, 1, False)
    rows, new = random_rows(layout, 3000, rng), rng.normal(size=(3000, 2))
    network, sizes = network_of(random_networks(layout, 1, 300, rng), rows), []
    for error in (0.1, 10):
        pruned = PRUNING.prune(network, rows, SquaredError(), error, np.inf, rng)
        added = np.square(pruned.predict(new) - network.predict(new)).mean()
        assert added < 3 * PRUNING.most_loss * error
        sizes.append(len(pruned.centers))
    assert sizes[1] < sizes[0] < 200


def test_the_neuron_of_a_segment_too_rare_to_be_sampled_stays():
    network, rows, rng = four_copies(Layout(3, 1, False), 50_000)
    rows.features[:3] = 8
    far = np.full((1, 3), 8.0)
    own = replace(network, centers=far, widths=far / 8, tilts=0 * far, weights=np.c_[5.0])
    network = add_up([network, own])
    pruned = PRUNING.prune(network, rows, SquaredError(), 0.01, np.inf, rng)
    assert len(pruned.centers) < 20
    assert_allclose(
        pruned.predict(rows.features[:3]), network.predict(rows.features[:3]), atol=0.01
    )


def test_a_network_that_needs_all_its_neurons_or_has_no_time_left_stays_as_it_is():
    network, rows, rng = four_copies(Layout(3, 1, False), 500)
    assert PRUNING.prune(network, rows, SquaredError(), 1.0, 0, rng) is network
    network = network_of(random_networks(Layout(3, 1, False), 1, 12, rng, n_trend=2), rows)
    assert PRUNING.prune(network, rows, SquaredError(), 1e-9, np.inf, rng) is network
