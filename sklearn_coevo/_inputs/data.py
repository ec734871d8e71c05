"""Turns the arguments of `fit` into training rows."""

import hashlib
import warnings
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from .._rbf.rows import Rows
from .columns import UNKNOWN, Category
from .features import FeatureLearner, Features
from .labels import read_labels
from .numbers import numbers_of, robust_map
from .preprocessor import Preprocessor
from .repeats import chance_copies, near_copies, tempered
from .rows import DistinctRows, check_weights, distinct_rows
from .splits import read_groups, read_splits
from .table import Columns, learn_columns, note_features
from .targets import Classes, Scale, Values, read_values, weigh_classes

Target = TypeVar("Target", Classes, Values)

_SAMPLE_ROWS = 2048  # enough for a few dozen quantiles of each column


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


class Sample(NamedTuple):
    """Some of the training rows as they were read, and the ranges of all."""

    rows: np.ndarray
    weights: np.ndarray
    ranges: np.ndarray  # (2, n_columns): the least and the greatest value


@dataclass(frozen=True)
class Data(Generic[Target]):
    """The distinct rows in a canonical order, preprocessed."""

    features: Features
    target: Target
    rows: Rows
    units: np.ndarray  # numbers from 0, shared by rows that must be held out together
    is_grouped: bool  # the units are the user's groups
    splits: list[tuple[np.ndarray, np.ndarray]] | None  # the user's own
    validation: Rows | None
    fingerprint: str
    sample: Sample

    @property
    def preprocessor(self) -> Preprocessor:
        """Return how new rows get their features."""
        return self.features.preprocessor


def prepare_classes(estimator: BaseEstimator, given: Arguments, class_weight: Any) -> Data[Classes]:
    """Prepare a classifier's data, and note the features' names and number on it."""
    labels, numbers = np.unique(read_labels(given.y, "y"), return_inverse=True)
    classes = Classes.learn(labels, len(numbers))
    weights = check_weights(given.sample_weight, len(numbers))
    factors = weigh_classes(classes, numbers, weights, class_weight)
    weights *= factors[numbers] > 0
    data = _prepare(estimator, given, numbers[:, None].astype(float), weights, classes, factors)
    if data.validation is not None:
        # Validation rows count as much as training rows of their class do.
        data.validation.weights[:] = factors[data.validation.targets] + 1e-30
    return data


def prepare_values(estimator: BaseEstimator, given: Arguments, scale: Scale) -> Data[Values]:
    """Prepare a regressor's data, and note the features' names and number on it."""
    values = read_values(given.y)
    y = values.reshape(len(values), -1)
    unscaled = Values(np.zeros(y.shape[1]), np.ones(y.shape[1]), values.ndim == 1, np.empty((2, 0)))
    return _prepare(
        estimator, given, y, check_weights(given.sample_weight, len(y)), unscaled, scale
    )


def _prepare(
    estimator: BaseEstimator,
    given: Arguments,
    y: np.ndarray,
    weights: np.ndarray,
    target: Any,
    how: Any,
) -> Data:
    """Do the work for either task. `how` holds the classes' factors, or scales the values."""
    if given.X_val is not None and given.cv is not None:
        raise ValueError("X_val and cv both choose the validation rows: give only one of them.")
    if (given.X_val is None) != (given.y_val is None):
        raise ValueError("X_val and y_val must be given together.")
    columns, matrix = learn_columns(given.X, weights, given.categorical_features)
    note_features(estimator, columns)
    groups = read_groups(given.groups, len(y))
    sides = read_splits(
        given.cv, given.X, given.y, given.groups, groups, isinstance(target, Classes)
    )
    apart = np.column_stack([y, *([] if groups is None else [groups]), *sides])
    seen = columns
    columns, matrix, rows, is_free = _observe(columns, matrix, y, apart, weights)
    index, classifies = rows.indices, isinstance(target, Classes)

    learner = FeatureLearner(columns, matrix, index, rows.weights, given.robust)
    classes = y[index, 0].astype(np.intp) if classifies else np.zeros_like(index)
    tamed = np.empty((len(index), 0), np.float32) if classifies else _tame(y[index])
    keys = _keys(columns, matrix, index) + classes + is_free * (1 + np.arange(len(index)) << 32)
    observations = near_copies(np.hstack([learner.features(), tamed]), keys)
    weights = tempered(rows.weights, observations, rows.inputs, classes)
    if classifies:
        weights = weights * how[classes] / (weights @ how[classes])
    else:
        target = target.scaled(y[index], weights, how)
    evidence = 1 / np.square(np.bincount(observations, weights)).sum()
    units = observations if groups is None else np.unique(groups[index], return_inverse=True)[1]
    shares = 1 / np.bincount(observations)[observations]
    features = learner.finish(shares, classes if classifies else tamed, weights * evidence, units)
    _warn_of_unused(seen, features.preprocessor.columns)
    _mark_unused_text(seen, features.preprocessor)

    labels = target.labels.tolist() if classifies else None
    digest = hashlib.sha256(repr((columns.kinds, labels)).encode())

    def to_rows(matrix: np.ndarray, y: np.ndarray, index: np.ndarray, *rest: np.ndarray) -> Rows:
        table, weights = rest
        for block in features.preprocessor.blocks(len(index)):
            digest.update(np.column_stack([matrix[index[block]], y[index[block]]]).tobytes())
        digest.update(weights.tobytes())
        coded, everything = target.code(y[index]), np.arange(len(index))
        return Rows(table, coded, weights, target.n_outputs, everything, features.n_straight)

    digest.update(apart[index].tobytes())
    training = replace(
        to_rows(matrix, y, index, features.table, weights), evidence=evidence / len(index)
    )
    validation = None
    if given.X_val is not None:
        try:
            X_val = features.preprocessor.columns.read(given.X_val, estimator)
        except (TypeError, ValueError) as error:
            raise ValueError(f"X_val cannot be read as X was. {error}") from error
        y_val = target.numbers(given.y_val, "y_val")
        if len(X_val) != len(y_val):
            raise ValueError(f"X_val has {len(X_val)} rows, but y_val has {len(y_val)}.")
        if not classifies:
            try:  # beside y, since a few validation rows may well all be zero
                for column in np.vstack([y[index], y_val]).T:
                    how(column, np.ones(len(column)))
            except ValueError as error:
                raise ValueError(f"y_val does not suit the loss. {error}") from error
        everything = np.arange(len(y_val))
        table = features.preprocessor.training_features(X_val, everything)
        validation = to_rows(X_val, y_val, everything, table, np.ones(len(y_val)))
    splits = [_split(side[index], observations) for side in sides] or None
    return Data(
        features,
        target,
        training,
        units,
        groups is not None,
        splits,
        validation,
        digest.hexdigest(),
        _sample(matrix, index, weights),
    )


def _sample(matrix: np.ndarray, index: np.ndarray, weights: np.ndarray) -> Sample:
    some = np.random.default_rng(0).permutation(len(index))[:_SAMPLE_ROWS]
    is_used = np.bincount(index, minlength=len(matrix))[:, None] > 0
    ends = [end.reduce(matrix, axis=0, where=is_used, initial=np.nan) for end in (np.fmin, np.fmax)]
    return Sample(matrix[index[some]].astype(np.float64), weights[some], np.array(ends, np.float64))


def _observe(
    columns: Columns, matrix: np.ndarray, y: np.ndarray, apart: np.ndarray, weights: np.ndarray
) -> tuple[Columns, np.ndarray, DistinctRows, np.ndarray]:
    """Merge copies, part those that chance explains, and drop categories in which no level repeats.

    Also mark the rows that are independent of their like.
    """
    rows, kinds = distinct_rows(matrix, apart, weights), list(columns.kinds)
    is_category = np.array([isinstance(kind, Category) for kind in kinds])
    explained, had = chance_copies(matrix, y, rows, is_category)
    index = rows.indices.repeat(1 + had)
    for j in np.flatnonzero(is_category):
        codes = matrix[index, j]
        if (
            kinds[j] != Category([])
            and np.bincount(codes[codes >= 0].astype(np.intp), minlength=1).max() < 2
        ):
            kinds[j], matrix[:, j] = Category([]), np.nan
    if kinds != columns.kinds:
        return _observe(replace(columns, kinds=kinds), matrix, y, apart, weights)
    rest = (rows.weights / (1 + had), rows.inputs, rows.copies, explained > 0)
    *parts, is_free = (part.repeat(1 + had) for part in rest)
    return columns, matrix, DistinctRows(index, *parts), is_free


def _tame(y: np.ndarray) -> np.ndarray:
    """Return the targets that vary, mapped as the neurons' inputs are."""
    varying = np.flatnonzero(y.min(axis=0) < y.max(axis=0))
    maps = [robust_map(*np.unique(y[:, k], return_counts=True)) for k in varying]
    tamed = numbers_of(maps, varying, 0).transform(y).T if maps else np.zeros((len(y), 1))
    return tamed.astype(np.float32)


def _keys(columns: Columns, matrix: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Return a hash of each row's categories."""
    keys, rng = np.zeros(len(index), dtype=np.int64), np.random.default_rng(0)
    for j, kind in enumerate(columns.kinds):
        if isinstance(kind, Category) and kind.levels:
            keys += np.fmax(matrix[index, j], -2).astype(np.int64) * rng.integers(2**62)
    return keys


def _split(side: np.ndarray, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a split's training rows, and those of its test rows that are no copies of them."""
    training = np.flatnonzero(side < 0)
    test = np.flatnonzero((side > 0) & ~np.isin(observations, observations[training]))
    if not len(training) or not len(test):
        raise ValueError(
            "A split of cv leaves no rows to train on, or none to validate on. A test row does not "
            "count if its weight is zero, or if its group or a copy of it is among the training "
            "rows. With groups, use a splitter that keeps them whole, such as GroupKFold."
        )
    return training, test


def _mark_unused_text(seen: Columns, kept: Preprocessor) -> None:
    """Note that such a column's typical value is a new level, so that an export takes text."""
    for j, (before, after) in enumerate(zip(seen.kinds, kept.columns.kinds, strict=True)):
        if isinstance(before, Category) and after == Category([]):
            kept.typical[j] = UNKNOWN if str in map(type, before.levels) else np.nan


def _warn_of_unused(seen: Columns, kept: Columns) -> None:
    unused = [
        seen.names[j] if seen.names else j
        for j, (before, after) in enumerate(zip(seen.kinds, kept.kinds, strict=True))
        if isinstance(before, Category) and len(before.levels) > 1 and after == Category([])
    ]
    if unused:
        warnings.warn(
            f"The columns {unused} of X are not used: their values hardly repeat, or say nothing "
            "about the target. Drop them, or turn free text into features first.",
            UserWarning,
            stacklevel=2,
        )
