"""Reads targets, and codes them for training."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .._checks import check_number, check_option
from .scaling import mean_and_deviation


def _require(y: Any, name: str) -> None:
    if y is None:
        raise ValueError(f"This estimator requires {name} to be passed, but the target y is None.")


def read_values(y: Any, name: str = "y") -> np.ndarray:
    """Return a regression target as finite floats, in one or two dimensions."""
    _require(y, name)
    try:
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name=name)
    except ValueError as error:
        raise ValueError(f"{name} must hold finite numbers. {error}") from error


def read_labels(y: Any, name: str = "y") -> np.ndarray:
    """Return class labels in one dimension."""
    _require(y, name)
    try:
        labels = column_or_1d(y, warn=True)
        check_array(labels, ensure_2d=False, dtype=None, input_name=name)
        check_classification_targets(labels)
    except TypeError as error:
        raise ValueError(f"{name} has missing labels, or labels of mixed types.") from error
    except ValueError as error:
        raise ValueError(f"{name} must hold one class label for each row. {error}") from error
    return labels


@dataclass(frozen=True)
class Classes:
    """Class labels, which training knows by their numbers."""

    labels: np.ndarray

    @property
    def n_outputs(self) -> int:
        """Return the number of outputs; two classes share one."""
        return 1 if len(self.labels) == 2 else len(self.labels)

    def numbers(self, y: Any, name: str) -> np.ndarray:
        """Return the numbers of further labels, as a column of floats."""
        found, places = np.unique(read_labels(y, name), return_inverse=True)
        known = {label: number for number, label in enumerate(self.labels.tolist())}
        unknown = [label for label in found.tolist() if label not in known]
        if unknown:
            raise ValueError(f"{name} has classes that y does not have: {unknown[:5]}.")
        return np.array([known[label] for label in found.tolist()], dtype=float)[places, None]

    def code(self, numbers: np.ndarray) -> np.ndarray:
        """Return the targets of `Rows`."""
        return numbers[:, 0].astype(np.intp)


def weigh_classes(
    classes: Classes, numbers: np.ndarray, weights: np.ndarray, class_weight: Any
) -> np.ndarray:
    """Return the sample weights times the class weights. Bagging may leave one class with any."""
    labels = classes.labels.tolist()
    if len(labels) < 2:
        raise ValueError("A classifier needs at least two classes, but y has only one class.")
    weights = weights / weights.max()
    totals = np.bincount(numbers, weights, len(labels))
    if class_weight is None:
        factors = np.ones(len(labels))
    elif isinstance(class_weight, dict):
        # A fold may lack a class, so a stray key is only an error beside a class with no entry.
        stray = [label for label in class_weight if label not in labels]
        if stray and any(label not in class_weight for label in labels):
            raise ValueError(f"class_weight names {stray}, but the classes are {labels}.")
        given = {f"class_weight[{label!r}]": class_weight.get(label, 1) for label in labels}
        factors = np.array([check_number(*entry, 0, np.inf, "[)") for entry in given.items()])
    else:
        check_option("class_weight", class_weight, ("balanced",), ", None or a dict")
        factors = 1 / np.where(totals > 0, totals, 1)
    if not (totals * factors).any():
        raise ValueError("class_weight leaves no row with a positive weight.")
    return weights * factors[numbers]


@dataclass(frozen=True)
class Values:
    """Regression targets, which training sees standardised."""

    mean: np.ndarray
    deviation: np.ndarray  # 0 for a constant target
    is_flat: bool  # y had one dimension

    @classmethod
    def learn(cls, y: np.ndarray, weights: np.ndarray, is_flat: bool) -> "Values":
        """Learn the scale of each column of `y`."""
        mean, deviation = np.array([mean_and_deviation(column, weights) for column in y.T]).T
        return cls(mean, deviation, is_flat)

    @property
    def n_outputs(self) -> int:
        """Return the number of outputs."""
        return len(self.mean)

    def numbers(self, y: Any, name: str) -> np.ndarray:
        """Return further targets, with one column for each output."""
        values = read_values(y, name)
        values = values.reshape(len(values), -1)
        if values.shape[1] != self.n_outputs:
            raise ValueError(f"{name} has {values.shape[1]} outputs, but y has {self.n_outputs}.")
        return values

    def code(self, numbers: np.ndarray) -> np.ndarray:
        """Return the targets of `Rows`."""
        units = (numbers - self.mean) / np.where(self.deviation > 0, self.deviation, np.inf)
        return units.clip(-1e9, 1e9).astype(np.float32)

    def shape(self, values: np.ndarray) -> np.ndarray:
        """Give predictions the dimensions that y had."""
        return values[..., 0] if self.is_flat else values
