"""Turns the arguments of `fit` into the data that the engine trains on."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._rbf.rows import Rows
from .directions import feature_constraints
from .encoding.features import Features
from .encoding.preprocessor import Preprocessor
from .encoding.targets import Classes, Coding, Values, weigh_classes
from .encoding.warp import Warp
from .finishing import Narrowing, finish_rows
from .grouping import Grouping, Split
from .reading.vectors import check_weights, read_labels, read_values
from .training_rows import Arguments, TrainingRows, digest_rows, read_training_rows
from .wide.views import View


@dataclass(frozen=True)
class RowsAsRead:
    """The training rows as they were read, or made narrow, in the order of `Data.rows`."""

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
    narrowing: Narrowing

    @property
    def preprocessor(self) -> Preprocessor:
        """Return how new rows get their features."""
        return self.features.preprocessor

    @property
    def grouping(self) -> Grouping:
        """Return what it takes to hold out some rows."""
        return Grouping(self.split_groups, self.can_validate, self.is_grouped, self.rows.targets)

    def view(self, split: int | None = None) -> View:
        """Return what the island of a split sees, or by default one that trains on all rows."""
        if self.narrowing.whole is None:
            return View(self.features.linear)
        return self.narrowing.whole if split is None else self.narrowing.by_split[split]


def prepare_classes(estimator: BaseEstimator, given: Arguments, class_weight: Any) -> Data[Classes]:
    """Prepare a classifier's data, and note the features' names and number on it."""
    labels, numbers = np.unique(read_labels(given.y, "y"), return_inverse=True)
    target = Classes.learn(labels, len(numbers))
    weights = check_weights(given.sample_weight, len(numbers))
    factors = weigh_classes(target, numbers, weights, class_weight)
    weights *= factors[numbers] > 0
    training = read_training_rows(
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
    training = read_training_rows(estimator, given, y, weights, classifies=False)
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


def _data[Target: (Classes, Values)](
    estimator: BaseEstimator,
    given: Arguments,
    training: TrainingRows,
    target: Target,
    is_quantile: bool = False,
) -> Data:
    """Put the training rows and the validation rows in the form that training takes."""
    training, features, narrowing = finish_rows(training, given, is_quantile)
    rows = _coded_rows(features.table, features.n_straight, target, training.y, training.weights)
    constraints = feature_constraints(training.directions, features)
    digests = [training.digest, _digest_labels(target), training.weights.tobytes()]

    validation = X_val = y_val = None
    if given.X_val is not None:
        X_val, y_val = _read_validation(estimator, given, features.preprocessor, target)
        index = np.arange(len(y_val))
        table = features.preprocessor.training_features(X_val, index)
        validation = _coded_rows(table, features.n_straight, target, y_val, np.ones(len(y_val)))
        digests.append(digest_rows(index, X_val, y_val))

    return Data(
        features=features,
        target=target,
        rows=replace(rows, evidence=training.n_effective / len(rows), constraints=constraints),
        split_groups=training.split_groups,
        can_validate=training.grouping.can_validate,
        is_grouped=training.is_grouped,
        splits=training.splits() or None,
        validation=validation,
        fingerprint=hashlib.sha256(b"".join(digests)).hexdigest(),
        as_read=RowsAsRead(
            training.matrix, training.index, training.y, X_val, y_val, training.uncapped_weights
        ),
        narrowing=narrowing,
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


def _digest_labels[Target: (Classes, Values)](target: Target) -> bytes:
    return repr(target.labels.tolist() if isinstance(target, Classes) else None).encode()
