import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import TimeSeriesSplit

from sklearn_coevo._engine.folds import make_folds
from sklearn_coevo._inputs.data import prepare_classes, prepare_values
from sklearn_coevo._inputs.training_rows import Arguments
from sklearn_coevo._learning.losses import SquaredError
from tests.models import classifier, regressor, wave


def numbered(n_rows, **arguments):
    """Return data in which each row's target is its number."""
    given = Arguments(wave(n_rows)[0], np.arange(n_rows), **arguments)
    return prepare_values(regressor(), given, SquaredError())


def splits(data, fraction=0.25):
    """Return the numbers of each island's training rows and validation rows."""

    def numbers(rows):
        values = rows.targets[rows.index, 0] * data.target.deviation + data.target.mean
        return np.sort(values.round().astype(int)).tolist()

    folds = make_folds(data, fraction, 4, np.random.default_rng(0))
    assert all(numbers(fold.everything) == list(range(len(data.rows))) for fold in folds)
    return [(numbers(fold.training), numbers(fold.validation)) for fold in folds]


def test_islands_validate_on_different_rows_and_groups_stay_together():
    groups = np.arange(120) // 3
    parts = splits(numbered(120, groups=groups))
    assert sorted(np.concatenate([held_out for _, held_out in parts])) == list(range(120))
    for training, held_out in parts:
        assert (len(training), len(held_out)) == (90, 30)
        assert not set(groups[training]) & set(groups[held_out])


@pytest.mark.parametrize("seed", range(5))
def test_each_class_is_spread_evenly(seed):
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.repeat([0, 1, 2], [352, 40, 8]))
    data = prepare_classes(classifier(), Arguments(wave(400)[0], classes), None)
    for fold in make_folds(data, 0.25, 4, rng):
        counts = np.bincount(fold.validation.targets[fold.validation.index], minlength=3)
        assert np.abs(counts - [88, 10, 2]).max() <= 2


@pytest.mark.parametrize("cv", [None, TimeSeriesSplit(3)], ids=["dealt", "given"])
def test_held_out_targets_do_not_reach_an_islands_category_effects(cv):
    rng = np.random.default_rng(0)
    shop = rng.integers(60, size=600)
    # The first column is sorted, so the rows keep their places in the canonical order.
    X = pd.DataFrame({"x": np.sort(rng.random(600)), "shop": pd.Categorical(shop)})
    y = rng.normal(size=60)[shop] + 0.3 * rng.normal(size=600)

    def first_island(y):
        """Return the island's held-out rows, and the shops' effects on all of its rows."""
        data = prepare_values(regressor(), Arguments(X, y, cv=cv), SquaredError())
        fold, place = (
            make_folds(data, 0.25, 3, np.random.default_rng(0))[0],
            data.features.effect_places[0],
        )
        effects = np.concatenate(
            [rows.features[rows.index, place] for rows in (fold.training, fold.validation)]
        )
        return fold.validation.index, effects / effects.std()  # the scale is chosen on all rows

    held_out, effects = first_island(y)
    assert np.corrcoef(effects[-len(held_out) :], y[held_out])[0, 1] > 0.7
    shuffled = y.copy()
    shuffled[held_out] = rng.permutation(y[held_out])
    assert_allclose(first_island(shuffled)[1], effects, atol=1e-3)


def test_given_rows_replace_the_split():
    data = numbered(40, X_val=wave(3, seed=1)[0], y_val=[50, 60, 70])
    assert splits(data) == [(list(range(40)), [50, 60, 70])] * 4


def test_each_of_the_users_splits_is_an_island():
    cv = TimeSeriesSplit(3)
    expected = [(train.tolist(), test.tolist()) for train, test in cv.split(np.arange(40))]
    assert splits(numbered(40, cv=cv)) == expected


@pytest.mark.parametrize(("n_trained", "n_validated"), [(30, 10), (40, 40)])
def test_copies_of_training_rows_validate_only_if_no_other_row_can(n_trained, n_validated):
    X, y = wave(40)
    cv = [(np.arange(n_trained), np.arange(40, 80))]
    given = Arguments(np.vstack([X, X]), np.append(y, y), cv=cv)
    data = prepare_values(regressor(), given, SquaredError())
    (fold,) = make_folds(data, 0.2, 1, np.random.default_rng(0))
    assert (len(fold.training), len(fold.validation)) == (n_trained, n_validated)


@pytest.mark.parametrize(("n_rows", "fraction"), [(40, None), (40, 0), (40, 1e-9), (2, 0.25)])
def test_without_a_split_fitness_uses_the_training_rows(n_rows, fraction):
    assert splits(numbered(n_rows), fraction) == [(list(range(n_rows)),) * 2] * 4


@pytest.mark.parametrize(("fraction", "expected"), [(1e-9, 2), (0.999, 18)])
def test_with_groups_neither_side_is_ever_empty(fraction, expected):
    parts = splits(numbered(20, groups=np.arange(20) // 2), fraction)
    assert {len(held_out) for _, held_out in parts} == {expected}
