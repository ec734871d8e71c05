"""Turns the arguments of `fit` into training rows."""

import hashlib
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._rbf.rows import Rows
from .preprocessor import Preprocessor, learn_preprocessor
from .repeats import temper_heaviest, unfold_cells
from .rows import DistinctRows, check_weights, distinct_rows
from .table import Columns, learn_columns
from .targets import Classes, Values, read_labels, read_values, weigh_classes

Target = TypeVar("Target", Classes, Values)


@dataclass(frozen=True)
class Arguments:
    """The data as the user gave it."""

    X: Any
    y: Any
    sample_weight: Any = None
    X_val: Any = None
    y_val: Any = None
    categorical_features: Any = "from_dtype"
    robust: bool = False


@dataclass(frozen=True)
class Data(Generic[Target]):
    """The distinct rows in a canonical order, preprocessed."""

    preprocessor: Preprocessor
    target: Target
    rows: Rows
    groups: np.ndarray  # ascending numbers, shared by rows that must be held out together
    validation: Rows | None
    fingerprint: str


def prepare_classes(estimator: BaseEstimator, given: Arguments, class_weight: Any) -> Data[Classes]:
    """Prepare a classifier's data, and note the features' names and number on it."""
    labels, numbers = np.unique(read_labels(given.y), return_inverse=True)
    classes = Classes(labels)
    plain_weights = check_weights(given.sample_weight, len(numbers))
    weights = weigh_classes(classes, numbers, plain_weights, class_weight)
    y = numbers[:, None].astype(float)
    columns, matrix, distinct = _read(estimator, given, y, weights)
    if class_weight is None:  # a lone row of a rare class is meant to be heavy
        distinct = temper_heaviest(distinct)
    data = _assemble(estimator, given, columns, matrix, distinct, y, classes, weights)
    if data.validation is not None:
        # Validation rows count as much as training rows of their class do.
        before, after = (np.bincount(numbers, w, len(labels)) for w in (plain_weights, weights))
        factors = after / after.max() / np.where(before > 0, before / before.max(), np.inf)
        data.validation.weights[:] = factors[data.validation.targets] + 1e-30
    return data


def prepare_values(estimator: BaseEstimator, given: Arguments) -> Data[Values]:
    """Prepare a regressor's data, and note the features' names and number on it."""
    values = read_values(given.y)
    y = values.reshape(len(values), -1)
    weights = check_weights(given.sample_weight, len(y))
    columns, matrix, distinct = _read(estimator, given, y, weights)
    distinct = temper_heaviest(distinct)
    target = Values.learn(y[distinct.indices], distinct.weights, is_flat=values.ndim == 1)
    return _assemble(estimator, given, columns, matrix, distinct, y, target, weights)


def _read(
    estimator: BaseEstimator, given: Arguments, y: np.ndarray, weights: np.ndarray
) -> tuple[Columns, np.ndarray, DistinctRows]:
    if (given.X_val is None) != (given.y_val is None):
        raise ValueError("X_val and y_val must be given together.")
    columns, matrix = learn_columns(given.X, y, weights, given.categorical_features)
    validate_data(estimator, given.X, skip_check_array=True)
    return columns, matrix, distinct_rows(matrix, y, weights)


def _assemble(
    estimator: BaseEstimator,
    given: Arguments,
    columns: Columns,
    matrix: np.ndarray,
    distinct: DistinctRows,
    y: np.ndarray,
    target: Target,
    given_weights: np.ndarray,
) -> Data[Target]:
    preprocessor = learn_preprocessor(columns, matrix, distinct, given.robust)
    distinct = unfold_cells(distinct, int(np.count_nonzero(given_weights)))
    labels = target.labels.tolist() if isinstance(target, Classes) else None
    digest = hashlib.sha256(repr((columns.levels, labels)).encode())

    def to_rows(matrix: np.ndarray, y: np.ndarray, index: np.ndarray, weights: np.ndarray) -> Rows:
        for block in preprocessor.blocks(len(index)):
            digest.update(np.column_stack([matrix[index[block]], y[index[block]]]).tobytes())
        digest.update(weights.tobytes())
        features = preprocessor.training_features(matrix, index)
        return Rows(
            features, target.code(y[index]), weights, target.n_outputs, np.arange(len(index))
        )

    rows = to_rows(matrix, y, distinct.indices, distinct.weights)
    validation = None
    if given.X_val is not None:
        try:
            X_val = columns.read(given.X_val, estimator)
        except (TypeError, ValueError) as error:
            raise ValueError(f"X_val cannot be read as X was. {error}") from error
        y_val = target.numbers(given.y_val, "y_val")
        if len(X_val) != len(y_val):
            raise ValueError(f"X_val has {len(X_val)} rows, but y_val has {len(y_val)}.")
        validation = to_rows(X_val, y_val, np.arange(len(y_val)), np.ones(len(y_val)))
    return Data(preprocessor, target, rows, distinct.groups, validation, digest.hexdigest())
