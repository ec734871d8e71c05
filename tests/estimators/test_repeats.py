"""Tables in which the same inputs come back many times."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor
from tests.models import coverage, regressor, wave

GRID = np.indices((4, 4)).reshape(2, -1).T


@pytest.mark.parametrize("as_text", [False, True])
def test_a_lookup_table_is_learned(as_text):
    rng = np.random.default_rng(0)
    levels, values = rng.integers(12, size=600), rng.integers(10, size=12)
    X = pd.DataFrame({"level": np.array(list("abcdefghijkl"))[levels] if as_text else levels})
    assert regressor(n_neurons=24).fit(X, values[levels]).score(X, values[levels]) > 0.99


@pytest.mark.parametrize("counted", [False, True])
def test_probabilities_of_cells_are_their_frequencies(counted):
    positives = np.random.default_rng(0).choice([5, 30, 95], len(GRID))
    X, y = np.vstack([GRID, GRID]), np.repeat([1, 0], len(GRID))
    counts = np.concatenate([positives, 100 - positives])
    data = (X, y, counts) if counted else (X.repeat(counts, axis=0), y.repeat(counts))
    model = CoevoRBFClassifier(random_state=0).fit(*data)
    assert_allclose(model.predict_proba(GRID)[:, 1], positives / 100, atol=0.05)


def test_a_table_of_counts_whose_cells_are_mostly_pure():
    X, y = np.c_[[0, 1, 2, 2, 3, 4]], [0, 1, 0, 1, 1, 0]
    model = CoevoRBFClassifier(random_state=0).fit(X, y, [500, 300, 180, 20, 50, 80])
    assert_allclose(model.predict_proba(np.c_[0:5])[:, 1], [0, 1, 0.1, 1, 0], atol=0.06)


def test_means_by_cell_with_their_counts_are_learned():
    X, means = pd.DataFrame({"region": list("NESW")}), [10, 80, 20, 40]
    assert_allclose(regressor().fit(X, means, [900, 1200, 400, 700]).predict(X), means, atol=0.5)


def test_copies_of_the_idle_row_leave_the_others_their_intervals():
    (X, y), new = wave(400, noise=0.3), wave(1000, seed=1, noise=0.3)
    idle = np.zeros((1600, 3))
    model = regressor().fit(np.vstack([X, idle]), np.append(y, idle[:, 0]))
    assert coverage(model, *new) > coverage(regressor().fit(X, y), *new) - 0.05
    assert model.predict(idle[:1]) == pytest.approx(0, abs=0.02)


def test_the_spread_in_cells_is_their_noise():
    rng = np.random.default_rng(0)
    cells, means = rng.integers(len(GRID), size=1500), rng.normal(size=len(GRID))
    model = CoevoRBFRegressor(random_state=0)
    model.fit(GRID[cells], means[cells] + 0.3 * rng.normal(size=1500))
    mean, std = model.predict(GRID, return_std=True)
    assert_allclose(mean, means, atol=0.12)
    assert_allclose(std, 0.3, rtol=0.25)


def test_copies_of_a_whole_table_change_nothing():
    X, y = wave(100)
    once, often = regressor().fit(X, y), regressor().fit(np.tile(X, (20, 1)), np.tile(y, 20))
    assert_allclose(often.predict(X), once.predict(X))


def test_one_much_repeated_row_does_not_drown_the_others():
    (X, y), (X_new, y_new) = wave(300), wave(seed=1)
    model = regressor().fit(X, y, sample_weight=np.append(1e5, np.ones(299)))
    assert model.score(X_new, y_new) > regressor().fit(X, y).score(X_new, y_new) - 0.03
    assert model.predict(X[:1]) == pytest.approx(y[0], abs=0.1)


def test_the_spread_knows_all_training_rows_when_validation_comes_later():
    rng = np.random.default_rng(0)
    X = np.linspace(0, 6, 600)[:, None]
    y = np.sin(X[:, 0]) + 0.1 * rng.normal(size=600)
    model = regressor().fit(X[:580], y[:580], X_val=X[560:580] + 0.005, y_val=y[560:580])
    assert model.predict(X[:100], return_std=True)[1].max() < 0.3


def test_a_handful_of_rows_gives_the_targets_own_spread():
    X, y = wave(6)
    assert (regressor().fit(X, y).predict(X, return_std=True)[1] > 0.99 * y.std()).all()
