"""What all estimators share: reading tables, and predicting from raw outputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state, gen_batches

from .._inputs.encoding.preprocessor import Preprocessor
from .._inputs.encoding.targets import Classes
from .._inputs.reading.containers import dense
from .._inputs.reading.table import BLOCK_CELLS
from .._saved.persistence import PlainStateMixin


@contextmanager
def all_or_nothing(estimator: BaseEstimator) -> Iterator[None]:
    """Leave the estimator as it was if the block fails or is interrupted."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise


def draw_seed(random_state: Any) -> int:
    """Return a seed for the fit. NumPy's global random state is neither read nor changed."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError as error:
        raise ValueError(
            "random_state must be None, an integer from 0 to 2**32 - 1, a RandomState or a "
            f"Generator, got {random_state!r}."
        ) from error


def seeded(cv: Any, seed: int) -> Any:
    """Return a splitter that shuffles alike in every fit with this seed, as a warm start needs."""
    if not hasattr(cv, "random_state"):
        return cv
    cv = deepcopy(cv)  # a RandomState of the user's must not move on either
    if cv.random_state is None:
        cv.random_state = seed
    return cv


class TabularEstimator(PlainStateMixin, BaseEstimator):
    """An estimator that takes tables as they come."""

    _preprocessor: Preprocessor

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_preprocessor")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def _require_fitted(self) -> None:
        # check_is_fitted builds the tags on each call, which is most of a one-row prediction.
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.")

    def _read(self, X: Any) -> Iterator[np.ndarray]:
        """Yield blocks of rows, with the preprocessor's `columns`."""
        self._require_fitted()
        matrix = self._preprocessor.read(X, self)
        return (matrix[block] for block in self._preprocessor.blocks(len(matrix)))

    def _read_given(self, X: Any) -> Iterator[np.ndarray]:
        """Yield blocks of rows that have all the user's columns, also if the table is wide."""
        self._require_fitted()
        matrix = self._preprocessor.read_given(X, self)
        size = max(16, BLOCK_CELLS // (2 * max(matrix.shape[1], len(self._preprocessor.source))))
        return (dense(matrix[rows]) for rows in gen_batches(matrix.shape[0], size))

    def _outputs(self, X: Any) -> np.ndarray:
        """Return the model's raw outputs, of shape (n_samples, n_outputs)."""
        blocks = self._read(X)
        transform = self._preprocessor.transform
        return np.concatenate([self._outputs_of(transform(block)) for block in blocks])

    def _outputs_of(self, features: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class LogitClassifier(ClassifierMixin, TabularEstimator):
    """A classifier whose raw outputs are logits; two classes share one."""

    _target: Classes

    @property
    def classes_(self) -> np.ndarray:
        """The class labels, sorted."""
        self._require_fitted()
        return self._target.labels

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the logits.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, the log odds of the second.
        """
        logits = self._outputs(X)
        return logits[:, 0] if logits.shape[1] == 1 else logits

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each class's probability.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns follow `classes_`.
        """
        logits = self._outputs(X)
        return expit(logits * (-1, 1)) if logits.shape[1] == 1 else softmax(logits, axis=1)

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the logarithm of each class's probability, without underflow.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns follow `classes_`.
        """
        logits = self._outputs(X)
        return log_expit(logits * (-1, 1)) if logits.shape[1] == 1 else log_softmax(logits, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the most probable class.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        logits = self._outputs(X)
        chosen = logits[:, 0] > 0 if logits.shape[1] == 1 else logits.argmax(axis=1)
        return self._target.labels[chosen.astype(np.intp)]
