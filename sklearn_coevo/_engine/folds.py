"""Which rows each island trains on, and which it validates on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._inputs.data import Data
from .._rbf.rows import Rows
from . import tuning

_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Fold:
    """The rows of one island, each in random order."""

    training: Rows
    validation: Rows  # the training rows, if there are no others
    everything: Rows  # for the refit
    linear_features: np.ndarray  # those that the linear model may use
    is_given: bool = False  # the validation rows are the user's own, and not among `everything`

    @cached_property
    def held_out(self) -> Rows:
        """Return the validation rows that blending and calibration look at."""
        return self.validation.select(self.validation.index[: tuning.MIXING_ROWS])

    @property
    def unseen_share(self) -> float:
        """Return the share of all rows that the island does not train on."""
        return 1 - len(self.training) / len(self.everything)


def make_folds(
    data: Data, fraction: float | None, n_folds: int, rng: np.random.Generator
) -> list[Fold]:
    """Follow the user's splits, or give each island the next `fraction` of the rows."""
    rows, linear = data.rows.select(rng.permutation(len(data.rows))), data.features.linear
    if data.validation is not None:
        given = data.validation.select(rng.permutation(len(data.validation)))
        return [Fold(rows, given, rows, linear, is_given=True)] * n_folds
    splits = data.splits or _deal(data, fraction, n_folds, rng)
    if not splits:
        return [Fold(rows, rows, rows, linear)] * n_folds
    folds = []
    for training, held_out in splits:
        own = replace(rows, features=data.features.without(training))
        validation = own.select(rng.permutation(held_out)[: tuning.VALIDATION_ROWS])
        folds.append(Fold(own.select(rng.permutation(training)), validation, rows, linear))
    return folds


def n_groups_to_hold_out(data: Data, fraction: float | None) -> int:
    """Return on how many split groups an island validates."""
    if not fraction:
        return 0
    split_groups = data.split_groups[data.can_validate]
    n_groups = len(np.unique(split_groups))
    size = int(min(fraction, tuning.VALIDATION_ROWS / len(split_groups)) * n_groups + 0.25)
    return min(max(size, data.is_grouped), n_groups - 1)


def _deal(
    data: Data, fraction: float | None, n_folds: int, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return splits that keep each split group together; none if no group can be spared."""
    split_groups = np.unique(data.split_groups[data.can_validate], return_inverse=True)[1]
    targets = data.rows.targets[data.can_validate]
    n_groups, size = int(split_groups.max()) + 1, n_groups_to_hold_out(data, fraction)
    if not size:
        return []
    order = rng.permutation(n_groups)
    if targets.ndim == 1:
        # Dealing class after class at the golden ratio puts each one evenly into any window.
        classes = targets[np.unique(split_groups, return_index=True)[1]]
        by_class = order[np.argsort(classes[order], kind="stable")]
        order = by_class[np.argsort((rng.random() + np.arange(n_groups) * _GOLDEN) % 1)]
    places = np.argsort(order)[split_groups]
    windows = np.zeros((n_folds, len(data.split_groups)), dtype=bool)
    windows[:, data.can_validate] = [(places - k * size) % n_groups < size for k in range(n_folds)]
    return [(np.flatnonzero(~window), np.flatnonzero(window)) for window in windows]
