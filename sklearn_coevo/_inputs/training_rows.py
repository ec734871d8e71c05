"""Reads the arguments of `fit`, and finds the distinct training rows and their weights."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import gen_batches

from .directions import read_directions
from .encoding.features import FeatureLearner
from .encoding.numbers import numbers_of, robust_map
from .grouping import Grouping, Split
from .near_copies import near_copies
from .observations import cap_weights, observe
from .reading.columns import Category
from .reading.containers import dense
from .reading.splits import read_splits, training_and_test
from .reading.table import BLOCK_CELLS, Columns, learn_columns, note_features
from .reading.vectors import read_groups
from .wide.table import WideOptions, WideTable, is_wide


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
    monotonic_cst: Any = None
    robust: bool = False
    wide_options: WideOptions | None = None  # without them, neurons see all columns of any table


@dataclass(frozen=True)
class TrainingRows:
    """The distinct training rows, before the target is coded.

    If there is a `wide_table`, the columns and the matrix are first those of its sketch, and once
    the features are finished those of its narrow form.
    """

    columns: Columns  # with every category
    learner: FeatureLearner
    matrix: np.ndarray  # all the user's rows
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
    directions: np.ndarray  # of the monotone constraints, for each of the `columns`
    wide_table: WideTable | None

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


def read_training_rows(
    estimator: BaseEstimator, given: Arguments, y: np.ndarray, weights: np.ndarray, classifies: bool
) -> TrainingRows:
    """Read the table, and find its distinct rows and which of them are one observation."""
    if given.X_val is not None and given.cv is not None:
        raise ValueError("X_val and cv both choose the validation rows: give only one of them.")
    if (given.X_val is None) != (given.y_val is None):
        raise ValueError("X_val and y_val must be given together.")
    may_be_wide = given.wide_options is not None
    read, matrix = learn_columns(
        given.X, weights, given.categorical_features, keep_sparse=may_be_wide
    )
    note_features(estimator, read)
    directions = read_directions(given.monotonic_cst, read)
    groups = read_groups(given.groups, len(y))
    splittable = matrix if isinstance(given.X, dict) else given.X  # splitters would count its keys
    sides = read_splits(given.cv, splittable, given.y, given.groups, groups, classifies)
    apart = np.column_stack([np.empty((len(y), 0)), *([] if groups is None else [groups]), *sides])
    classes = y[:, 0].astype(np.intp) if classifies else np.zeros(len(y), np.intp)
    wide_table = None
    if may_be_wide and is_wide(read):
        wide_table = WideTable(read, matrix, weights, directions)
        read, matrix, directions = wide_table.sketch()
    matrix = dense(matrix)
    observed = observe(read, matrix, y, classes, apart, weights)
    columns, matrix, index = observed.columns, observed.matrix, observed.index

    learner = FeatureLearner(
        columns, matrix, index, observed.weights, given.robust, np.flatnonzero(directions)
    )
    targets = classes[index] if classifies else _robust_scale(y[index])
    keys = _category_keys(columns, matrix, index)
    compared = targets.reshape(len(index), -1)
    copy_groups = near_copies(learner.features(), compared, keys, observed.originals)
    digest = digest_rows(index, matrix, np.column_stack([y, apart]))
    return TrainingRows(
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
        digest=repr(columns.types).encode() + digest,
        directions=directions,
        wide_table=wide_table,
    )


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


def digest_rows(index: np.ndarray, X: np.ndarray, y: np.ndarray) -> bytes:
    """Return a hash of some rows, by which a warm start knows its data again."""
    digest = hashlib.sha256()
    for block in gen_batches(len(index), 1 + BLOCK_CELLS // X.shape[1]):
        digest.update(np.column_stack([X[index[block]], y[index[block]]]).tobytes())
    return digest.digest()
