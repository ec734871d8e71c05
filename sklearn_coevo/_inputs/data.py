"""Turns the arguments of `fit` into training rows."""

import hashlib
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import gen_batches

from .._rbf.rows import Rows
from .encoding.features import FeatureLearner, Features
from .encoding.numbers import numbers_of, robust_map
from .encoding.preprocessor import Preprocessor
from .encoding.targets import Classes, Coding, Values, weigh_classes
from .encoding.warp import Warp
from .grouping import Grouping, Split
from .near_copies import near_copies
from .observations import cap_weights, observe
from .reading.columns import UNKNOWN, Category
from .reading.containers import dense
from .reading.splits import read_splits, training_and_test
from .reading.table import BLOCK_CELLS, Columns, learn_columns, note_features
from .reading.vectors import check_weights, read_groups, read_labels, read_values
from .wide.table import WideOptions, WideRows, WideTable, is_wide
from .wide.views import View, views_of


@dataclass(frozen=True)
class Arguments:
    """The data as the user gave it."""

    X: Any
    y: Any
    sample_weight: Any = None
    X_val: Any = None
    y_val: Any = None
    groups: Any = None
    cv: Any = None
    categorical_features: Any = "from_dtype"
    robust: bool = False
    wide: WideOptions | None = None  # without them, neurons see all columns of any table


@dataclass(frozen=True)
class RowsAsRead:
    """The training rows as they were read, in the order of `Data.rows`."""

    matrix: np.ndarray  # with all the user's rows
    index: np.ndarray  # into `matrix`
    y: np.ndarray  # class numbers or values, as floats
    X_val: np.ndarray | None
    y_val: np.ndarray | None
    weights: np.ndarray  # none is capped; they add up to 1


@dataclass(frozen=True)
class Data[Target: (Classes, Values)]:
    """The distinct rows in a canonical order, preprocessed."""

    features: Features
    target: Target
    rows: Rows
    split_groups: np.ndarray  # numbers from 0, shared by rows that must be held out together
    can_validate: np.ndarray  # False for rows that every island trains on
    is_grouped: bool  # the split groups are the user's groups
    splits: list[Split] | None  # the user's own
    validation: Rows | None
    fingerprint: str
    as_read: RowsAsRead
    # A wide table's features depend on the splits, so these are dealt first. It has a view for each
    # of them or of the user's, and last one for all rows.
    dealt: list[Split] = field(default_factory=list)
    views: list[View] = field(default_factory=list)

    @property
    def preprocessor(self) -> Preprocessor:
        """Return how new rows get their features."""
        return self.features.preprocessor

    @property
    def grouping(self) -> Grouping:
        """Return what it takes to hold out some rows."""
        return Grouping(self.split_groups, self.can_validate, self.is_grouped, self.rows.targets)

    def view(self, split: int = -1) -> View:
        """Return what the island of a split sees, or by default one that trains on all rows."""
        return self.views[split] if self.views else View(self.features.linear)


def prepare_classes(estimator: BaseEstimator, given: Arguments, class_weight: Any) -> Data[Classes]:
    """Prepare a classifier's data, and note the features' names and number on it."""
    labels, numbers = np.unique(read_labels(given.y, "y"), return_inverse=True)
    target = Classes.learn(labels, len(numbers))
    weights = check_weights(given.sample_weight, len(numbers))
    factors = weigh_classes(target, numbers, weights, class_weight)
    weights *= factors[numbers] > 0
    training = _read_training_rows(
        estimator, given, numbers[:, None].astype(float), weights, classifies=True
    )

    def with_factors(shares: np.ndarray) -> np.ndarray:
        return shares * factors[training.targets] / (shares @ factors[training.targets])

    weights, uncapped_weights = (
        with_factors(training.weights),
        with_factors(training.uncapped_weights),
    )
    training = replace(training, weights=weights, uncapped_weights=uncapped_weights)
    data = _data(estimator, given, training, target)
    if data.validation is not None:
        # Validation rows count as much as training rows of their class do.
        data.validation.weights[:] = factors[data.validation.targets] + 1e-30
    return data


def prepare_values(estimator: BaseEstimator, given: Arguments, coding: Coding) -> Data[Values]:
    """Prepare a regressor's data, and note the features' names and number on it."""
    values = read_values(given.y)
    y = values.reshape(len(values), -1)
    weights = check_weights(given.sample_weight, len(y))
    training = _read_training_rows(estimator, given, y, weights, classifies=False)
    target = Values.learn(training.y, training.weights, coding, is_flat=values.ndim == 1)
    data = _data(estimator, given, training, target, coding.is_quantile)
    if data.validation is not None:
        # Together with y, since a few validation counts may well all be zero.
        both = np.vstack([training.y, data.target.numbers(given.y_val, "y_val")])
        try:
            for column in both.T:
                coding.scale(column, np.ones(len(both)))
        except ValueError as error:
            raise ValueError(f"y_val does not suit the loss. {error}") from error
    return data


def with_warps(data: Data[Values], coding: Coding, warps: dict[int, Warp]) -> Data[Values]:
    """Return a regressor's data with its targets coded through other warps."""
    y, y_val = data.as_read.y, data.as_read.y_val
    target = data.target.through(warps, y, data.rows.weights, coding)
    rows, validation = replace(data.rows, targets=target.code(y)), data.validation
    if validation is not None and y_val is not None:
        validation = replace(validation, targets=target.code(y_val))
    return replace(data, target=target, rows=rows, validation=validation)


@dataclass(frozen=True)
class _DistinctTrainingRows:
    """The distinct training rows, before the target is coded."""

    columns: Columns  # as they were read, with every category
    learner: FeatureLearner
    matrix: np.ndarray  # all rows as they were read
    index: np.ndarray  # into `matrix`
    y: np.ndarray
    targets: np.ndarray  # class numbers, or robustly scaled values
    weights: np.ndarray  # capped
    uncapped_weights: np.ndarray
    copy_groups: np.ndarray  # numbers that near-copies share
    can_validate: np.ndarray
    groups: np.ndarray | None
    sides: list[np.ndarray]
    digest: bytes
    wide: WideTable | None  # if there is one, the columns and the matrix are its sketch

    @property
    def is_grouped(self) -> bool:
        """Say whether the user gave groups."""
        return self.groups is not None

    @property
    def split_groups(self) -> np.ndarray:
        """Return numbers from 0, shared by rows that must be held out together."""
        return self.copy_groups if self.groups is None else self.groups

    @property
    def shares(self) -> np.ndarray:
        """Return each row's share of its observation: near-copies add up to 1."""
        return 1 / np.bincount(self.copy_groups)[self.copy_groups]

    @property
    def n_effective(self) -> float:
        """Return Kish's effective sample size, less the near-copies."""
        return self.shares.mean() / np.square(self.weights).sum()

    @property
    def grouping(self) -> Grouping:
        """Return what it takes to hold out some rows."""
        can_validate = self.can_validate | self.is_grouped
        return Grouping(self.split_groups, can_validate, self.is_grouped, self.targets)

    def splits(self) -> list[Split]:
        """Return the training rows and the test rows of each of the user's splits."""
        return [training_and_test(side, self.copy_groups, self.can_validate) for side in self.sides]


def _read_training_rows(
    estimator: BaseEstimator, given: Arguments, y: np.ndarray, weights: np.ndarray, classifies: bool
) -> _DistinctTrainingRows:
    """Read the table, and find its distinct rows and which of them are one observation."""
    if given.X_val is not None and given.cv is not None:
        raise ValueError("X_val and cv both choose the validation rows: give only one of them.")
    if (given.X_val is None) != (given.y_val is None):
        raise ValueError("X_val and y_val must be given together.")
    read, matrix = learn_columns(given.X, weights, given.categorical_features, bool(given.wide))
    note_features(estimator, read)
    groups = read_groups(given.groups, len(y))
    splittable = matrix if isinstance(given.X, dict) else given.X  # splitters would count its keys
    sides = read_splits(given.cv, splittable, given.y, given.groups, groups, classifies)
    apart = np.column_stack([np.empty((len(y), 0)), *([] if groups is None else [groups]), *sides])
    classes = y[:, 0].astype(np.intp) if classifies else np.zeros(len(y), np.intp)
    wide = WideTable(read, matrix, weights) if given.wide and is_wide(read) else None
    read, matrix = wide.sketch() if wide else (read, dense(matrix))
    observed = observe(read, matrix, y, classes, apart, weights)
    columns, matrix, index = observed.columns, observed.matrix, observed.index

    learner = FeatureLearner(columns, matrix, index, observed.weights, given.robust)
    targets = classes[index] if classifies else _robust_scale(y[index])
    keys = _category_keys(columns, matrix, index)
    compared = targets.reshape(len(index), -1)
    copy_groups = near_copies(learner.features(), compared, keys, observed.originals)
    return _DistinctTrainingRows(
        columns=read,
        learner=learner,
        matrix=matrix,
        index=index,
        y=y[index],
        targets=targets,
        weights=cap_weights(observed.weights, observed.inputs, classes[index]),
        uncapped_weights=observed.weights,
        copy_groups=copy_groups,
        can_validate=observed.can_validate,
        groups=None if groups is None else np.unique(groups[index], return_inverse=True)[1],
        sides=[side[index] for side in sides],
        digest=repr(columns.types).encode() + _digest(index, matrix, np.column_stack([y, apart])),
        wide=wide,
    )


def _data[Target: (Classes, Values)](
    estimator: BaseEstimator,
    given: Arguments,
    training: _DistinctTrainingRows,
    target: Target,
    is_quantile: bool = False,
) -> Data:
    """Put the training rows and the validation rows in the form that training takes."""
    if training.wide and given.wide:
        wide = training.wide, given.wide, given.X_val is not None
        training, features, dealt, views = _narrowed(training, *wide, is_quantile)
    else:
        features, dealt, views = _finish_features(training, is_quantile), [], []
    rows = _coded_rows(features.table, features.n_straight, target, training.y, training.weights)
    digests = [training.digest, _digest_labels(target), training.weights.tobytes()]

    validation = X_val = y_val = None
    if given.X_val is not None:
        X_val, y_val = _read_validation(estimator, given, features.preprocessor, target)
        index = np.arange(len(y_val))
        table = features.preprocessor.training_features(X_val, index)
        validation = _coded_rows(table, features.n_straight, target, y_val, np.ones(len(y_val)))
        digests.append(_digest(index, X_val, y_val))

    return Data(
        features=features,
        target=target,
        rows=replace(rows, evidence=training.n_effective / len(rows)),
        split_groups=training.split_groups,
        can_validate=training.grouping.can_validate,
        is_grouped=training.is_grouped,
        splits=training.splits() or None,
        validation=validation,
        fingerprint=hashlib.sha256(b"".join(digests)).hexdigest(),
        as_read=RowsAsRead(
            training.matrix, training.index, training.y, X_val, y_val, training.uncapped_weights
        ),
        dealt=dealt,
        views=views,
    )


def _narrowed(
    training: _DistinctTrainingRows,
    wide: WideTable,
    options: WideOptions,
    has_validation_rows: bool,
    is_quantile: bool,
) -> tuple[_DistinctTrainingRows, Features, list[Split], list[View]]:
    """Put a wide table's narrow form in the place of its sketch, and learn the features of that."""
    index, weights = training.index, training.weights
    dealt = [] if training.sides or has_validation_rows else options.deal(training.grouping)
    sets = [own for own, _ in training.splits() or dealt] + [np.arange(len(index))]
    targets = training.y if training.targets.ndim == 2 else training.targets
    rows = WideRows(index, targets, training.targets, weights, training.split_groups)
    reduction, columns, matrix, choices = wide.narrow(rows, sets, options)

    learner = FeatureLearner(columns, matrix, index, weights, robust=True)
    training = replace(training, columns=columns, learner=learner, matrix=matrix)
    features = _finish_features(training, is_quantile)
    features = replace(features, preprocessor=replace(features.preprocessor, reduction=reduction))
    return training, features, dealt, views_of(choices, features, matrix[index])


def _finish_features(training: _DistinctTrainingRows, is_quantile: bool) -> Features:
    """Add the features that need the final weights, and report the columns that got none."""
    counts = training.weights * training.n_effective
    features = training.learner.finish(
        training.shares, training.targets, counts, training.split_groups, is_quantile
    )
    _warn_of_unused(training.columns, features.preprocessor.columns)
    return replace(
        features, preprocessor=_with_unused_text(training.columns, features.preprocessor)
    )


def _coded_rows[Target: (Classes, Values)](
    table: np.ndarray, n_straight: int, target: Target, y: np.ndarray, weights: np.ndarray
) -> Rows:
    return Rows(table, target.code(y), weights, target.n_outputs, np.arange(len(y)), n_straight)


def _read_validation[Target: (Classes, Values)](
    estimator: BaseEstimator, given: Arguments, preprocessor: Preprocessor, target: Target
) -> tuple[np.ndarray, np.ndarray]:
    """Return X_val and y_val as floats, read as the training rows were."""
    try:
        X_val = preprocessor.read(given.X_val, estimator)
    except (TypeError, ValueError) as error:
        raise ValueError(f"X_val cannot be read as X was. {error}") from error
    y_val = target.numbers(given.y_val, "y_val")
    if len(X_val) != len(y_val):
        raise ValueError(f"X_val has {len(X_val)} rows, but y_val has {len(y_val)}.")
    return X_val, y_val


def _robust_scale(y: np.ndarray) -> np.ndarray:
    """Return the targets that vary, mapped as the neurons' inputs are."""
    varying = np.flatnonzero(y.min(axis=0) < y.max(axis=0)).tolist()
    maps = {k: robust_map(*np.unique(y[:, k], return_counts=True)) for k in varying}
    scaled = numbers_of(maps, 0).transform(y).T if maps else np.zeros((len(y), 1))
    return scaled.astype(np.float32)


def _category_keys(columns: Columns, matrix: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Return a hash of each row's categories."""
    keys, rng = np.zeros(len(index), dtype=np.int64), np.random.default_rng(0)
    for j, column_type in enumerate(columns.types):
        if isinstance(column_type, Category) and column_type.levels:
            keys += np.fmax(matrix[index, j], -2).astype(np.int64) * rng.integers(2**62)
    return keys


def _digest(index: np.ndarray, X: np.ndarray, y: np.ndarray) -> bytes:
    digest = hashlib.sha256()
    for block in gen_batches(len(index), 1 + BLOCK_CELLS // X.shape[1]):
        digest.update(np.column_stack([X[index[block]], y[index[block]]]).tobytes())
    return digest.digest()


def _digest_labels[Target: (Classes, Values)](target: Target) -> bytes:
    return repr(target.labels.tolist() if isinstance(target, Classes) else None).encode()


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
