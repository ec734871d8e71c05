import numpy as np
import pytest

from sklearn_coevo._engine.folds import MIN_GROUPS, make_folds
from sklearn_coevo._rbf.rows import Rows


def table(n_rows, classes=None):
    targets = np.zeros((n_rows, 1)) if classes is None else classes
    return Rows(np.zeros((n_rows, 1)), targets, np.ones(n_rows), 1, np.arange(n_rows))


def splits(rows, groups=None, given=None, fraction=0.25, seed=0):
    groups = rows.index if groups is None else groups
    folds = make_folds(rows, groups, given, fraction, 4, np.random.default_rng(seed))
    return [fold.split() for fold in folds]


def test_islands_validate_on_different_rows_and_twins_stay_together():
    groups = np.arange(120) // 3
    parts = splits(table(120), groups)
    assert sorted(np.concatenate([held_out.index for _, held_out in parts])) == list(range(120))
    for training, held_out in parts:
        assert (len(training), len(held_out)) == (90, 30)
        assert not set(groups[training.index]) & set(groups[held_out.index])


@pytest.mark.parametrize("seed", range(5))
def test_each_class_is_spread_evenly(seed):
    classes = np.random.default_rng(seed).permutation(np.repeat([0, 1, 2], [352, 40, 8]))
    for _, held_out in splits(table(400, classes), seed=seed):
        assert np.abs(np.bincount(classes[held_out.index], minlength=3) - [88, 10, 2]).max() <= 2


def test_given_rows_replace_the_split():
    given = table(7)
    for training, held_out in splits(table(40), given=given):
        assert len(training) == 40
        assert held_out is given


@pytest.mark.parametrize(("n_rows", "fraction"), [(40, None), (40, 0), (MIN_GROUPS - 1, 0.25)])
def test_without_a_split_fitness_uses_the_training_rows(n_rows, fraction):
    for training, held_out in splits(table(n_rows), fraction=fraction):
        assert sorted(training.index) == sorted(held_out.index) == list(range(n_rows))


@pytest.mark.parametrize(("fraction", "expected"), [(1e-9, 1), (0.999, 19)])
def test_neither_side_is_ever_empty(fraction, expected):
    assert {len(held_out) for _, held_out in splits(table(20), fraction=fraction)} == {expected}
