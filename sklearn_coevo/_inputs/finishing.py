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
from .wide.table import WideRows
from .wide.views import View, views_of


@dataclass(frozen=True)
class Narrowing:
    """How the islands see a wide table. The defaults are those of a table that is not wide."""

    # The features depend on the splits, so these are dealt first, unless the user has given some.
    dealt: list[Split] = field(default_factory=list)
    views: list[View] = field(default_factory=list)  # one for each split, and last for all rows
    wideness: float = 0.0


class Finished(NamedTuple):
    """The training rows with their final features."""

    training: TrainingRows  # of a wide table, they now hold its narrow form in place of the sketch
    features: Features
    narrowing: Narrowing


def finish_rows(training: TrainingRows, given: Arguments, is_quantile: bool) -> Finished:
    """Make a wide table narrow, and learn the features."""
    if not (training.wide and given.wide):
        return Finished(training, _finish_features(training, is_quantile), Narrowing())
    index, weights = training.index, training.weights
    is_split_by_user = training.sides or given.X_val is not None
    dealt = [] if is_split_by_user else given.wide.deal(training.grouping)
    sets = [own for own, _ in training.splits() or dealt] + [np.arange(len(index))]
    targets = training.y if training.targets.ndim == 2 else training.targets
    rows = WideRows(index, targets, training.targets, weights, training.split_groups)
    narrow = training.wide.narrow(rows, sets, given.wide)

    learner = FeatureLearner(narrow.columns, narrow.matrix, index, weights, robust=True)
    training = replace(training, columns=narrow.columns, learner=learner, matrix=narrow.matrix)
    features = _finish_features(training, is_quantile)
    preprocessor = replace(features.preprocessor, reduction=narrow.reduction)
    features = replace(features, preprocessor=preprocessor)
    views = views_of(narrow.choices, features, narrow.matrix[index])
    return Finished(training, features, Narrowing(dealt, views, narrow.wideness))


def _finish_features(training: TrainingRows, is_quantile: bool) -> Features:
    """Add the features that need the final weights, and report the columns that got none."""
    counts = training.weights * training.n_effective
    features = training.learner.finish(
        training.shares, training.targets, counts, training.split_groups, is_quantile
    )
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
