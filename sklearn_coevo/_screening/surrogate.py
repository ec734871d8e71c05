"""A species' surrogate, which learns and predicts the logarithms of its networks' errors."""

from copy import deepcopy
from typing import Any

import numpy as np

from .._evolution.populations import EPSILON
from ..surrogate._models import Model

# A wild estimate must still give a finite, positive fitness.
LOG_ERROR_RANGE = (np.log(EPSILON), -np.log(EPSILON))


def to_log(errors: np.ndarray) -> np.ndarray:
    """Return the log errors, on which all of screening works."""
    return np.log(errors + EPSILON)


def from_log(log_errors: np.ndarray) -> np.ndarray:
    """Invert `to_log`."""
    return np.exp(log_errors.clip(*LOG_ERROR_RANGE)) - EPSILON


class Surrogate:
    """A model, restored from `state`, and one generation's features: (n_networks, n_features)."""

    def __init__(self, model: Model, state: dict[str, Any], features: np.ndarray) -> None:
        self._model, self._features, self.n_learned = model, features, 0
        # Networks that have grown have more genes, so their model starts anew.
        if "model" in state and state["n_features"] == features.shape[1]:
            vars(model).update(deepcopy(state["model"]))
            self.n_learned = state["n_learned"]
        model.focus(features)

    def predict(self) -> np.ndarray:
        """Return every network's log error, or NaN if nothing has been learned yet."""
        if not self.n_learned:
            return np.full(len(self._features), np.nan)
        return self._model.predict(self._features)

    def learn(self, true: np.ndarray) -> None:
        """Take in the true log errors, which are NaN for networks that were not evaluated."""
        known = np.isfinite(true)
        if known.any():
            self._model.learn(self._features[known], true[known])
            self.n_learned += int(known.sum())

    def state(self) -> dict[str, Any]:
        """Return what was learned, as plain data."""
        n_features = self._features.shape[1]
        return {"model": vars(self._model), "n_features": n_features, "n_learned": self.n_learned}
