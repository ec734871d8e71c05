"""Which rows each island trains on, and which it validates on."""

import time
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from .._inputs.data import Data
from .._inputs.grouping import Grouping, Split
from .._inputs.wide.table import WideOptions
from .._learning.losses import Loss
from .._rbf.rows import Rows
from . import tuning
from .settings import Settings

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
    rows, view = data.rows.select(rng.permutation(len(data.rows))), data.view()
    whole = replace(rows, visible=view.seen)
    if data.validation is not None:
        given = replace(data.validation, visible=view.seen)
        given = given.select(rng.permutation(len(given)))
        return [Fold(whole, given, whole, view.linear, is_given=True)] * n_folds
    dealt = data.narrowing.dealt if fraction else []
    splits = data.splits or dealt or deal(data.grouping, fraction, n_folds, rng)
    if not splits:
        return [Fold(whole, whole, whole, view.linear)] * n_folds
    folds = []
    for number, (training, held_out) in enumerate(splits):
        view = data.view(number)
        whole = replace(rows, visible=view.seen)
        own = replace(whole, features=view.with_own_scores(data.features.without(training)))
        validation = own.select(rng.permutation(held_out)[: tuning.VALIDATION_ROWS])
        folds.append(Fold(own.select(rng.permutation(training)), validation, whole, view.linear))
    return folds


def wide_options(settings: Settings, loss: Loss, seed: int, deadline: float) -> WideOptions | None:
    """Return how to make a wide table narrow; None if the neurons are to see all its columns."""
    if settings.preprocessing != "robust":
        return None
    # Without validation rows, only the pilot that calibrates holds out any.
    fraction = settings.validation_fraction or tuning.PILOT_FRACTION
    n_folds = settings.n_islands if settings.validation_fraction else 1
    now = time.time()
    return WideOptions(
        deal=partial(deal, fraction=fraction, n_folds=n_folds, rng=np.random.default_rng(seed)),
        has_projections=not (settings.max_terms or settings.max_features),
        has_log_link=loss.log_range is not None,
        deadline=now + tuning.LINEAR_SCORE_TIME * (deadline - now),
    )


def n_groups_to_hold_out(rows: Grouping, fraction: float | None) -> int:
    """Return on how many split groups an island validates."""
    if not fraction:
        return 0
    split_groups = rows.split_groups[rows.can_validate]
    n_groups = len(np.unique(split_groups))
    size = int(min(fraction, tuning.VALIDATION_ROWS / len(split_groups)) * n_groups + 0.25)
    return min(max(size, rows.is_grouped), n_groups - 1)


def deal(
    rows: Grouping, fraction: float | None, n_folds: int, rng: np.random.Generator
) -> list[Split]:
    """Return splits that keep each split group together; none if no group can be spared."""
    split_groups = np.unique(rows.split_groups[rows.can_validate], return_inverse=True)[1]
    targets = rows.targets[rows.can_validate]
    n_groups, size = int(split_groups.max()) + 1, n_groups_to_hold_out(rows, fraction)
    if not size:
        return []
    order = rng.permutation(n_groups)
    if targets.ndim == 1:
        # Dealing class after class at the golden ratio puts each one evenly into any window.
        classes = targets[np.unique(split_groups, return_index=True)[1]]
        by_class = order[np.argsort(classes[order], kind="stable")]
        order = by_class[np.argsort((rng.random() + np.arange(n_groups) * _GOLDEN) % 1)]
    places = np.argsort(order)[split_groups]
    windows = np.zeros((n_folds, len(rows.split_groups)), dtype=bool)
    windows[:, rows.can_validate] = [(places - k * size) % n_groups < size for k in range(n_folds)]
    return [(np.flatnonzero(~window), np.flatnonzero(window)) for window in windows]
