"""Learns the final features, once the training rows and their weights are settled."""

import warnings
from dataclasses import replace

import numpy as np

from .encoding.features import FeatureLearner, Features
from .encoding.preprocessor import Preprocessor
from .grouping import Split
from .reading.columns import UNKNOWN, Category
from .reading.table import Columns
from .training_rows import TrainingRows
from .wide.table import WideOptions, WideRows, WideTable
from .wide.views import View, views_of


def narrow_and_finish(
    training: TrainingRows,
    wide: WideTable,
    options: WideOptions,
    has_validation_rows: bool,
    is_quantile: bool,
) -> tuple[TrainingRows, Features, list[Split], list[View]]:
    """Put a wide table's narrow form in the place of its sketch, and learn the features of that."""
    index, weights = training.index, training.weights
    dealt = [] if training.sides or has_validation_rows else options.deal(training.grouping)
    sets = [own for own, _ in training.splits() or dealt] + [np.arange(len(index))]
    targets = training.y if training.targets.ndim == 2 else training.targets
    rows = WideRows(index, targets, training.targets, weights, training.split_groups)
    reduction, columns, matrix, choices = wide.narrow(rows, sets, options)

    learner = FeatureLearner(columns, matrix, index, weights, robust=True)
    training = replace(training, columns=columns, learner=learner, matrix=matrix)
    features = finish_features(training, is_quantile)
    features = replace(features, preprocessor=replace(features.preprocessor, reduction=reduction))
    return training, features, dealt, views_of(choices, features, matrix[index])


def finish_features(training: TrainingRows, is_quantile: bool) -> Features:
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
