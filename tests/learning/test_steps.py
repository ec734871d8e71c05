"""The step that all neurons take together along a feature."""

import numpy as np
import pytest

from sklearn_coevo._learning.steps import PenalisedAdam, Penalties, StepSizes
from sklearn_coevo._rbf.genes import Layout
from tests.builders import random_networks, random_rows, training


@pytest.mark.parametrize(("n_features", "expected"), [(4, 0.2), (9, 0.3), (900, 0.3)])
def test_the_one_feature_that_matters_does_not_leap_on_a_wide_table(n_features, expected):
    layout, rng = Layout(n_features, 1, False), np.random.default_rng(0)
    networks = random_networks(layout, 1, 5, rng, np.float32)
    networks.values[layout.widths] = 1
    gradient = networks.copy()
    gradient.values[:] = 0
    gradient.values[layout.widths][0] = 1
    sizes = StepSizes(0, 0, 0, 0, relevance=0.1, decays=(0.9, 0.9), halved_after=8)
    rows = random_rows(layout, 20, rng)
    PenalisedAdam(networks, sizes, Penalties(0, 0, 0), training(rows)).step(gradient)
    moved = 1 - networks.values[layout.widths]
    assert moved[0] == pytest.approx(expected, rel=1e-5)
    assert not moved[1:].any()
