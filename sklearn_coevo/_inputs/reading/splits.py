"""The user's own say in which rows validate: groups and splitters."""

import warnings
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv

from .vectors import read_array


def read_splits(
    cv: Any, X: Any, y: Any, groups: Any, numbers: np.ndarray | None, classifies: bool
) -> list[np.ndarray]:
    """Return for each split the rows' sides: -1 to train, 1 to validate and 0 for neither.

    `y` and `groups` are the user's, and have passed their checks. `numbers` numbers the groups.
    """
    if cv is None:
        return []
    y, groups = _for_splitter(y), None if groups is None else _for_splitter(groups)
    if isinstance(cv, int | np.integer) and numbers is not None:
        splitter = GroupKFold(cv)
    else:
        splitter = check_cv(cv, y, classifier=classifies)
    sides = []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")  # it is used below
        for training, test in splitter.split(X, y, groups):
            side = np.zeros(len(y), dtype=np.int8)
            side[test], side[training] = 1, -1
            if numbers is not None:
                side[(side > 0) & np.isin(numbers, numbers[training])] = 0
            sides.append(side)
    if not sides:
        raise ValueError("cv gave no split. A generator is used up by one fit: pass a list.")
    return sides


def training_and_test(
    side: np.ndarray, copy_groups: np.ndarray, can_validate: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a split's training rows and test rows. Copies of the former count only if all are."""
    training, test = np.flatnonzero(side < 0), np.flatnonzero(side > 0)
    if not len(training) or not len(test):
        raise ValueError(
            "A split of cv leaves no rows to train on, or none to validate on. A test row does not "
            "count if its weight is zero, or if its group is among the training rows. With groups, "
            "use a splitter that keeps them whole, such as GroupKFold."
        )
    is_copy = np.isin(copy_groups[test], copy_groups[training]) | ~can_validate[test]
    return training, test[is_copy == is_copy.all()]


def _for_splitter(values: Any) -> np.ndarray:
    """Return the user's own values as an array, which is flat unless it has several columns."""
    array = read_array(values)
    return array.ravel() if array.size == len(array) else array
