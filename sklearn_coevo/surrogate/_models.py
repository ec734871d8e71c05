"""Surrogate models. The attributes of a named one are arrays and numbers: they are its state."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.base import clone


def spread(values: np.ndarray) -> np.ndarray:
    """Return the standard deviation along the rows, or 1 where nothing varies."""
    return np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1.0)


class Model(ABC):
    """What screening asks of a surrogate."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def focus(self, population: np.ndarray) -> None:  # noqa: B027
        """Take note of the generation about to be estimated."""

    @abstractmethod
    def learn(self, X: np.ndarray, y: np.ndarray) -> None:
        """Take in new, finite true values."""

    def learn_failures(self, X: np.ndarray) -> None:  # noqa: B027
        """Take note of individuals that have no finite value."""

    def acquisition(self, X: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """Return a key by which to evaluate individuals, the least first."""
        return predictions

    def confidence(self, X: np.ndarray, pending: np.ndarray) -> float | None:
        """Return the Kendall's tau to expect between the `pending` rows and all, if known."""
        return None

    @abstractmethod
    def predict(self, X: np.ndarray) -> np.ndarray:
        """Estimate the values of individuals."""


class ArchiveModel(Model):
    """A model of the latest true evaluations, refitted only when an estimate is needed."""

    capacity = 1000

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.X = np.empty((0, 0))
        self.y = np.empty(0)
        self.stale = True

    def learn(self, X: np.ndarray, y: np.ndarray) -> None:
        self.X = np.vstack([self.X.reshape(-1, X.shape[1]), X])[-self.capacity :]
        self.y = np.append(self.y, y)[-self.capacity :]
        self.stale = True

    def predict(self, X: np.ndarray) -> np.ndarray:
        self._refresh()
        return self._predict(X)

    def _refresh(self) -> None:
        if self.stale:
            self._fit()
            self.stale = False

    @abstractmethod
    def _fit(self) -> None: ...

    @abstractmethod
    def _predict(self, X: np.ndarray) -> np.ndarray: ...


class RidgeModel(ArchiveModel):
    """Ridge regression with the penalty of least leave-one-out error.

    `RidgeCV` gives the same, but its input checks alone outlast this whole fit.
    """

    capacity = 200
    penalties = np.logspace(-4, 3, 8)

    def _fit(self) -> None:
        self.center, scale, self.level = self.X.mean(axis=0), spread(self.X), float(self.y.mean())
        U, s, Vt = np.linalg.svd((self.X - self.center) / scale, full_matrices=False)
        target = self.y - self.level
        projection = U.T @ target
        gain = s[:, None] / (s[:, None] ** 2 + self.penalties)
        kept = gain * s[:, None]
        residual = target[:, None] - U @ (kept * projection[:, None])
        leverage = U**2 @ kept + 1 / len(target)
        best = np.linalg.norm(residual / np.maximum(1 - leverage, 1e-12), axis=0).argmin()
        self.slope = Vt.T @ (gain[:, best] * projection) / scale

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return (X - self.center) @ self.slope + self.level


class NetworkModel(Model):
    """The published surrogate: a neural network trained on each true evaluation as it comes.

    One tanh layer and Adam. `MLPRegressor` keeps its optimiser private, so it could not be
    saved as plain arrays.
    """

    n_hidden = 32
    steps_per_lesson = 30
    learning_rate = 0.01

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.n_steps = 0

    def _start(self, X: np.ndarray, y: np.ndarray) -> None:
        # The first lesson fixes the units: changing them later would undo the training.
        self.center, self.scale = X.mean(axis=0), spread(X)
        self.level, self.unit = float(y.mean()), float(spread(y))
        rng, n_inputs = np.random.default_rng(self.seed), X.shape[1] + 1
        hidden = rng.normal(scale=n_inputs**-0.5, size=n_inputs * self.n_hidden)
        self.weights = np.append(hidden, np.zeros(self.n_hidden + 1))
        self.momentum, self.energy = np.zeros((2, len(self.weights)))

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([(X - self.center) / self.scale, np.ones(len(X))])

    def _forward(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        first = self.weights[: -self.n_hidden - 1].reshape(-1, self.n_hidden)
        second = self.weights[-self.n_hidden - 1 : -1]
        hidden = np.tanh(inputs @ first)
        return hidden @ second + self.weights[-1], hidden, second

    def _gradient(self, inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Return the gradient of half the mean squared error."""
        output, hidden, second = self._forward(inputs)
        error = (output - target) / len(target)
        first = inputs.T @ (np.outer(error, second) * (1 - hidden**2))
        return np.concatenate([first.ravel(), error @ hidden, [error.sum()]])

    def learn(self, X: np.ndarray, y: np.ndarray) -> None:
        if not self.n_steps:
            self._start(X, y)
        inputs, target = self._inputs(X), (y - self.level) / self.unit
        for _ in range(self.steps_per_lesson):
            gradient = self._gradient(inputs, target)
            self.n_steps += 1
            self.momentum += 0.1 * (gradient - self.momentum)
            self.energy += 0.001 * (gradient**2 - self.energy)
            rate = self.learning_rate * (1 - 0.999**self.n_steps) ** 0.5 / (1 - 0.9**self.n_steps)
            self.weights -= rate * self.momentum / (np.sqrt(self.energy) + 1e-8)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._forward(self._inputs(X))[0] * self.unit + self.level


class RegressorModel(ArchiveModel):
    """A clone of the user's regressor: trained by `partial_fit`, or else refitted."""

    def __init__(self, seed: int, regressor: Any) -> None:
        super().__init__(seed)
        self.regressor = clone(regressor)
        unseeded = {
            name: seed
            for name, value in self.regressor.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        }
        self.regressor.set_params(**unseeded)

    def learn(self, X: np.ndarray, y: np.ndarray) -> None:
        if hasattr(self.regressor, "partial_fit"):
            self.regressor.partial_fit(X, y)
            self.stale = False
        else:
            super().learn(X, y)

    def _fit(self) -> None:
        self.regressor.fit(self.X, self.y)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.regressor.predict(X), dtype=float).reshape(len(X))
