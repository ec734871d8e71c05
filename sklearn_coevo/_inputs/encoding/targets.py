"""Codes targets for training."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from ..._checks import check_number, check_option
from ..reading.vectors import read_labels, read_values
from .warp import Warp, learn_warp

# More classes than this, each with only a few rows, are taken for a regression target or for names.
_MANY_CLASSES, _FEW_ROWS = 200, 4
_MAX_CLASSES = 1000
_NINETY_PERCENT = 1.645  # of normal errors lie within so many deviations


class Coding(Protocol):
    """What a loss says about the units in which training sees a target."""

    @property
    def is_quantile(self) -> bool:
        """Say whether the loss aims at a quantile, which no increasing map of the target moves."""

    def scale(self, values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        """Return a target's origin and unit, or refuse it."""


@dataclass(frozen=True)
class Classes:
    """Class labels, which training knows by their numbers."""

    labels: np.ndarray

    @classmethod
    def learn(cls, labels: np.ndarray, n_rows: int) -> Classes:
        """Refuse more classes than the rows can teach, or than fit in reasonable time."""
        if len(labels) > min(_MAX_CLASSES, max(_MANY_CLASSES, n_rows / _FEW_ROWS)):
            raise ValueError(
                f"y has {len(labels):,} classes on {n_rows:,} rows. The limit is {_MAX_CLASSES:,}, "
                f"and beyond {_MANY_CLASSES} each needs {_FEW_ROWS} rows on average. If y is an "
                "amount, use CoevoRBFRegressor; otherwise merge the rare classes."
            )
        return cls(labels)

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
    """Return the factor of each class's weights."""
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
    return factors / factors.max()


@dataclass(frozen=True)
class Values:
    """Regression targets, which training sees standardised, and for a quantile warped first."""

    mean: np.ndarray
    deviation: np.ndarray  # 0 for a constant target
    is_flat: bool  # y had one dimension
    limits: np.ndarray  # (2, n_outputs): the least and the greatest possible value
    is_whole: np.ndarray  # (n_outputs,): all its values were whole numbers
    warps: dict[int, Warp]  # by output, for those that have one

    @classmethod
    def learn(cls, y: np.ndarray, weights: np.ndarray, coding: Coding, is_flat: bool) -> Values:
        """Learn how to code each column of `y`."""
        found = [learn_warp(column) for column in y.T] if coding.is_quantile else []
        origins, is_whole = np.zeros(y.shape[1]), (y == np.rint(y)).all(axis=0)
        unscaled = cls(origins, origins + 1, is_flat, _limits(y), is_whole, {})
        return unscaled.through(
            {k: warp for k, warp in enumerate(found) if warp}, y, weights, coding
        )

    def through(
        self, warps: dict[int, Warp], y: np.ndarray, weights: np.ndarray, coding: Coding
    ) -> Values:
        """Return the coding of `y` that has these warps."""
        columns = _by_output(Warp.apply, warps, y).T
        mean, deviation = np.array([coding.scale(column, weights) for column in columns]).T
        return replace(self, mean=mean, deviation=deviation, warps=warps)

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

    def code(self, numbers: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        """Return the targets of `Rows`."""
        return self.to_training_scale(numbers).clip(-1e9, 1e9).astype(dtype)

    def to_training_scale(self, values: np.ndarray) -> np.ndarray:
        """Return values as training sees them."""
        offsets = _by_output(Warp.apply, self.warps, values) - self.mean
        return np.where(self.deviation > 0, offsets, 0) / (self.deviation + (self.deviation == 0))

    def unwarp(self, images: np.ndarray) -> np.ndarray:
        """Return the values that a network's outputs stand for."""
        return _by_output(Warp.undo, self.warps, images)

    def stretch(self, images: np.ndarray) -> np.ndarray:
        """Return the derivative of `unwarp`."""
        found = np.ones_like(images)
        for k, warp in self.warps.items():
            found[:, k] = warp.stretch(images[:, k])
        return found

    def restore(self, scaled: np.ndarray, exact: np.ndarray | tuple[()] = ()) -> np.ndarray:
        """Return the possible values that are nearest to these in training's units.

        Rounding moves no value off a limit, nor off a row of `exact`: many targets may lie there.
        """
        values = self.unwarp(self.mean + scaled * self.deviation).clip(*self.limits)
        for known in (*self.limits, *exact):
            is_known = (scaled == self.to_training_scale(known)) & (self.deviation > 0)
            values = np.where(is_known, known, values)
        return values

    def rounded(self, values: np.ndarray) -> np.ndarray:
        """Return the nearest whole numbers for outputs that had no others, and never -0."""
        return np.where(self.is_whole, np.rint(values), values) + 0.0

    def deviations(self, values: np.ndarray, scaled: np.ndarray) -> np.ndarray:
        """Return the deviations about some values, given those in training's units."""
        found = scaled * self.deviation
        for k, warp in self.warps.items():
            images, reach = warp.apply(values[:, k]), _NINETY_PERCENT * found[:, k]
            found[:, k] = (warp.undo(images + reach) - warp.undo(images - reach)) / (
                2 * _NINETY_PERCENT
            )
        return found

    def shape(self, values: np.ndarray) -> np.ndarray:
        """Give predictions the dimensions that y had."""
        return values[..., 0] if self.is_flat else values


def _by_output(
    method: Callable[[Warp, np.ndarray], np.ndarray], warps: dict[int, Warp], values: np.ndarray
) -> np.ndarray:
    """Pass each output that has a warp through its method. Outputs are on the last axis."""
    found = values.astype(np.float64, copy=bool(warps))
    for k, warp in warps.items():
        found[..., k] = method(warp, values[..., k])
    return found


def _limits(y: np.ndarray) -> np.ndarray:
    """Return the range of each output, which keeps its sign if it has never changed it."""
    return np.array([np.where(y.min(0) >= 0, 0, -np.inf), np.where(y.max(0) <= 0, 0, np.inf)])
