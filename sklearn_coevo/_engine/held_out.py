"""The islands' outputs for the rows that they did not train on."""

from typing import NamedTuple

import numpy as np

from .._learning.mixing import mix
from . import tuning
from .architectures import Architecture
from .folds import Fold
from .planning import Plan
from .selection import Shares

type Outputs = dict[str, np.ndarray]  # one island's, by architecture: (n_outputs, n_held_out)


class HeldOut(NamedTuple):
    """Rows that did not train the model that gave their outputs. Each row is there once."""

    features: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    outputs: np.ndarray  # (n_rows, n_outputs)
    positions: np.ndarray  # in the data's rows, or in its validation rows if the user gave some
    chose_the_model: bool = True  # False for a pilot's rows, which had no say in anything


class HeldOutPool:
    """Some islands' held-out rows side by side. It sees later changes of their `outputs`."""

    def __init__(self, plan: Plan, folds: list[Fold], outputs: list[Outputs]) -> None:
        self._plan, self._folds, self._outputs = plan, folds, outputs
        rows = [fold.held_out for fold in folds]
        weights = np.concatenate([own.weights[own.index] for own in rows])
        self.targets = np.hstack([own.coded_targets() for own in rows])
        self.weights = weights / weights.sum()
        # Islands may hold out the same rows, as they all do with the user's own validation rows.
        index = np.concatenate([own.index for own in rows])
        self._index, self._places = np.unique(index, return_inverse=True)
        self.row_weights = np.bincount(self._places, self.weights)  # of each distinct row
        self._constant = plan.loss.constant(folds[0].training)

    def outputs(self, shares: Shares) -> np.ndarray:
        """Return the outputs of a blend, of shape (n_outputs, n_rows)."""
        parts = (share * self._side_by_side(one.name) for one, share in shares.items())
        return sum(parts, np.zeros(self.targets.shape))

    def mix(self, architectures: list[Architecture]) -> Shares:
        """Return the architectures' shares in the blend of least loss."""
        if len(architectures) == 1:
            return {architectures[0]: 1.0}
        evenness = tuning.PRIOR_ROWS * float(self.row_weights @ self.row_weights)
        outputs = np.array([self._side_by_side(one.name) for one in architectures], np.float64)
        weights = self._capped_weights(outputs)
        shares = mix(outputs, self.targets, weights, self._constant, self._plan.loss, evenness)
        # A weak model helps one island by averaging out its luck, as merging islands does anyway.
        shares **= 2 - 1 / self._plan.n_islands**2
        shares *= [one.odds for one in architectures]
        return dict(zip(architectures, (shares / shares.sum()).tolist(), strict=True))

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """Return each distinct row's mean over the islands, along the second of two axes."""
        sums = np.array([np.bincount(self._places, own) for own in values])
        return sums / np.bincount(self._places)

    def distinct(self, outputs: np.ndarray) -> HeldOut:
        """Return each row once, with the mean of the outputs that the islands gave it."""
        index, means, fold = self._index, self.by_row(outputs).T, self._folds[0]
        rows = fold.validation if fold.is_given else fold.everything
        return HeldOut(rows.features[index], rows.targets[index], rows.weights[index], means, index)

    def _capped_weights(self, outputs: np.ndarray) -> np.ndarray:
        """Return weights under which the luck of a few huge rows does not choose for all others."""
        worst = self._plan.loss.loss(outputs, self.targets).max(axis=0)
        stakes = np.bincount(self._places, worst * self.weights).clip(1e-300)
        cap = np.sort(stakes)[-1 - tuning.CAPPED_ROWS :][0]
        capped = self.weights * (np.minimum(stakes, cap) / stakes)[self._places]
        return capped / capped.sum()

    def _side_by_side(self, name: str) -> np.ndarray:
        return np.hstack([own[name] for own in self._outputs])
