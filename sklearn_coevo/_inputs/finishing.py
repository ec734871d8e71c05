"""Learns the final features, once the training rows and their weights are settled."""

import warnings
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .encoding.features import FeatureLearner, Features
from .encoding.preprocessor import Preprocessor
from .grouping import Split
from .reading.columns import UNKNOWN, Category
from .reading.table import Columns
from .training_rows import Arguments, TrainingRows
from .wide.table import TrainingSet, WideRows
from .wide.targets import class_targets, value_targets
from .wide.views import View, views_of


@dataclass(frozen=True)
class Narrowing:
    """How the islands see a wide table. The defaults are those of a table that is not wide."""

    # The features depend on the splits, so these are dealt first, unless the user has given some.
    dealt: list[Split] = field(default_factory=list)
    by_split: list[View] = field(default_factory=list)  # for the user's splits, or the dealt ones
    whole: View | None = None  # of an island that trains on all rows
    wideness: float = 0.0  # from 0 for a table that neurons could see whole, to 1


class Finished(NamedTuple):
    """The training rows with their final features."""

    training: TrainingRows  # of a wide table, they now hold its narrow form in place of the sketch
    features: Features
    narrowing: Narrowing


def finish_rows(training: TrainingRows, given: Arguments, is_quantile: bool) -> Finished:
    """Make a wide table narrow, and learn the features."""
    wide_table, options = training.wide_table, given.wide_options
    if wide_table is None or options is None:
        return Finished(training, _finish_features(training, is_quantile), Narrowing())
    index, weights = training.index, training.weights
    is_split_by_user = training.sides or given.X_val is not None
    dealt = [] if is_split_by_user else options.deal(training.grouping)
    sets = [own for own, _ in training.splits() or dealt] + [np.arange(len(index))]
    if training.targets.ndim == 1:
        targets = class_targets(training.targets)
    else:
        targets = value_targets(training.y, options.has_log_link)
    rows = WideRows(index, targets, weights, training.split_groups)
    narrow = wide_table.narrow(rows, _with_controls(training, len(wide_table.apart), sets), options)

    columns, matrix, directions = narrow.table
    learner = FeatureLearner(
        columns, matrix, index, weights, robust=True, monotone=np.flatnonzero(directions)
    )
    training = replace(
        training, columns=columns, matrix=matrix, directions=directions, learner=learner
    )
    features = _finish_features(training, is_quantile)
    preprocessor = replace(features.preprocessor, reduction=narrow.reduction)
    features = replace(features, preprocessor=preprocessor)
    *by_split, whole = views_of(narrow.choices, features, matrix[index])
    return Finished(training, features, Narrowing(dealt, by_split, whole, narrow.wideness))


def _with_controls(sketch: TrainingRows, n_apart: int, sets: list[np.ndarray]) -> list[TrainingSet]:
    """Give each set of rows the features of the sketch's first columns, as it alone learns them.

    These are the columns that stay apart. This uses up the sketch's learner.
    """
    features = _learn_features(sketch, is_quantile=False)
    is_control = features.preprocessor.source < n_apart
    return [
        TrainingSet(rows, features.without(rows)[np.ix_(rows, is_control)].astype(np.float64))
        for rows in sets
    ]


def _learn_features(training: TrainingRows, is_quantile: bool) -> Features:
    """Add the features that need the final weights."""
    counts = training.weights * training.n_effective
    return training.learner.finish(
        training.shares, training.targets, counts, training.split_groups, is_quantile
    )


def _finish_features(training: TrainingRows, is_quantile: bool) -> Features:
    """Learn the features, and report the columns that got none."""
    features = _learn_features(training, is_quantile)
    _warn_of_unused(training.columns, features.preprocessor.columns)
    return replace(
        features, preprocessor=_with_unused_text(training.columns, features.preprocessor)
    )


def _with_unused_text(seen: Columns, kept: Preprocessor) -> Preprocessor:
    """Make a new level the typical value of each unused text, so that an export takes text."""
    typical = kept.typical.copy()
    for j, (before, after) in enumerate(zip(seen.types, kept.columns.types, strict=True)):
        if isinstance(before, Category) and after == Category([]):
            typical[j] = UNKNOWN if str in map(type, before.levels) else np.nan
    return replace(kept, typical=typical)


def _warn_of_unused(seen: Columns, kept: Columns) -> None:
    unused = [
        seen.names[j] if seen.names else j
        for j, (before, after) in enumerate(zip(seen.types, kept.types, strict=True))
        if isinstance(before, Category) and len(before.levels) > 1 and after == Category([])
    ]
    if unused:
        warnings.warn(
            f"The columns {unused} of X are not used: their values hardly repeat, or say nothing "
            "about the target. Drop them, or turn free text into features first: "
            "make_column_transformer((TfidfVectorizer(), column), ...), as the manual's page on "
            "wide tables shows.",
            UserWarning,
            stacklevel=2,
        )
