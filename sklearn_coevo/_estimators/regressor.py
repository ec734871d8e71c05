"""The regressor."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from .._islands.island import Plan
from .._rbf.network import RBFNetwork, rescale
from .._rbf.rows import Rows
from .._rbf.spread import Spread, learn_spread
from .coevo import CoevoEstimator
from .data import Arguments, Data, prepare_values
from .targets import Values

_SPREAD_ROWS = 3000


class CoevoRBFRegressor(MultiOutputMixin, RegressorMixin, CoevoEstimator):
    """DOC"""

    __module__ = "sklearn_coevo"  # saved models name the class by its public place

    _target: Values
    _spread: Spread

    def predict(
        self, X: ArrayLike, return_std: bool = False
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """Predict the target.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The rows.
        return_std : bool, default=False
            Also return the standard deviation of each prediction's error, noise included.
            ``mean +- 1.645 * std`` is calibrated to cover 90% of new rows, and widens far from
            the training rows.

        Returns
        -------
        mean : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions.
        std : ndarray of the same shape
            Only with `return_std`.
        """
        values = self._outputs(X)
        if not return_std:
            return self._target.shape(values)
        deviations = np.concatenate([self._deviations(block) for block in self._read(X)])
        return self._target.shape(values), self._target.shape(deviations * self._target.deviation)

    def _deviations(self, block: np.ndarray) -> np.ndarray:
        features, scaling = self._preprocessor.encoding.transform(block), self._preprocessor.scaling
        return self._spread.predict(
            self.network_, scaling.transform(features), scaling.overshoot(features)
        )

    def _prepare(self, given: Arguments) -> Data:
        return prepare_values(self, given)

    def _conclude(
        self,
        network: RBFNetwork,
        held_out: Rows,
        outputs: np.ndarray,
        data: Data,
        plan: Plan,
        rng: np.random.Generator,
    ) -> dict[str, Any]:
        chosen = rng.permutation(len(held_out))[:_SPREAD_ROWS]
        index = held_out.index[chosen]
        features, targets = held_out.features[index].astype(np.float64), held_out.targets[index]
        spread = learn_spread(
            network, features, targets, held_out.weights[index], outputs[chosen], rng
        )
        network = rescale(network, data.target.deviation, data.target.mean)
        return {"network_": network, "_spread": spread}

    def _is_flat(self) -> bool:
        return self._target.is_flat
