"""The Neural-Evolutionary Model as a meta-estimator."""

from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.callback import CallbackSupportMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from .._explain.neurons import Explanation
from .._saved.persistence import PlainStateMixin
from .._screening.screen import NetworkScreen, collect_checks
from .callbacks import callbacks_of, lending_callbacks, routing_to_callbacks
from .coevo import CoevoEstimator


def _estimator_has(method: str) -> Callable[[SurrogateFitness], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


def _from_estimator(name: str) -> Any:
    return property(lambda self: getattr(self._fitted(), name), doc=f"``estimator_.{name}``.")


class SurrogateFitness(CallbackSupportMixin, MetaEstimatorMixin, PlainStateMixin, BaseEstimator):
    """Co-evolve with fewer true fitness evaluations, by estimating the others.

    By default every network is rehearsed on a few rows, and only those with a chance to be the
    best train on to a true evaluation. The Neural-Evolutionary Model of Aguilar-Ruiz, Mateos and
    Rodriguez is ``surrogate="mlp", schedule="linear", selection="random"``, with ``min_true=0``.
    Each kind on each island has its own surrogate. A network whose fitness is estimated writes
    nothing back and is never returned.

    Callbacks, whether set here or on the estimator, follow the estimator's fit.

    Parameters
    ----------
    estimator : CoevoRBFClassifier or CoevoRBFRegressor
        It is cloned. If its `warm_start` is set, a second `fit` continues `estimator_`.
    surrogate : {"ridge", "local", "mlp"} or regressor, default="ridge"
        Predicts the logarithm of a network's error. ``"mlp"``, the published network, reads the
        genes. The others read the logarithm of its error in a rehearsal. A scikit-learn
        regressor is cloned, and trained by ``partial_fit`` if it has one.
    schedule : {"adaptive", "linear"} or callable, default="adaptive"
        How many networks of a generation are truly evaluated. ``"adaptive"`` evaluates the best
        if its rehearsal is among the best so far, more if the surrogate ranks badly, and all if
        rehearsals would cost more work than they save. Under guided breeding it also breeds
        only two networks of each kind. ``"linear"`` is the published schedule. A callable
        ``phi(generation)`` returns the number; generations count from 1.
    q1 : int or float, default=1
        The last generation that a named schedule evaluates in full. A float is a fraction of
        the estimator's `n_generations`.
    q2 : int or float, default=30
        The generation, or fraction, at which ``"linear"`` reaches no true evaluations.
    selection : {"best", "random"}, default="best"
        Evaluate the networks predicted best, or random ones.
    min_true : int or "auto", default="auto"
        The fewest true evaluations in a generation, for each running kind of an island.
        ``"auto"`` is 1, except that ``"adaptive"`` goes without any where it can.
    random_state : int, RandomState or Generator, optional
        Replaces the estimator's `random_state`, which fixes the whole run, surrogates included.

    Attributes
    ----------
    estimator_ : CoevoRBFClassifier or CoevoRBFRegressor
        The fitted model. Its `classes_`, `n_features_in_`, `feature_names_in_`,
        `n_generations_`, `n_evaluations_` (true ones), `feature_importances_`, `network_`,
        `centers_` and `populations_` can be read here as well.
    history_ : dict of ndarray
        The estimator's history, with ``n_true``, ``n_estimated`` and ``rank_correlation`` for
        each generation. The last is Kendall's tau over the latest checks, between networks of
        one generation, and NaN while there are too few. ``best_fitness_ever`` is always a true
        value; ``best_fitness`` and ``mean_fitness`` include estimates.
    checks_ : dict of ndarray
        ``island``, ``generation``, ``true_fitness`` and ``estimated_fitness`` of every true
        evaluation that had been estimated beforehand.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_coevo import CoevoRBFRegressor, SurrogateFitness, paper_params
    >>> X, y = make_friedman1(200, random_state=0)
    >>> estimator = CoevoRBFRegressor(**paper_params("heart"), random_state=0)
    >>> model = SurrogateFitness(estimator, schedule="linear", q1=2, q2=5, min_true=0)
    >>> model.fit(X, y).n_evaluations_
    60
    """

    __module__ = "sklearn_coevo"  # saved models name the class by its public place
    __metadata_request__predict: ClassVar = {"return_std": None}

    classes_ = _from_estimator("classes_")
    n_features_in_ = _from_estimator("n_features_in_")
    feature_names_in_ = _from_estimator("feature_names_in_")
    n_generations_ = _from_estimator("n_generations_")
    n_evaluations_ = _from_estimator("n_evaluations_")
    feature_importances_ = _from_estimator("feature_importances_")
    network_ = _from_estimator("network_")
    centers_ = _from_estimator("centers_")
    populations_ = _from_estimator("populations_")
    errors_by_terms_ = _from_estimator("errors_by_terms_")
    history_ = _from_estimator("history_")

    def __init__(
        self,
        estimator: Any,
        *,
        surrogate: Any = "ridge",
        schedule: str | Callable[[int], float] = "adaptive",
        q1: float = 1,
        q2: float = 30,
        selection: str = "best",
        min_true: int | str = "auto",
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.surrogate = surrogate
        self.schedule = schedule
        self.q1 = q1
        self.q2 = q2
        self.selection = selection
        self.min_true = min_true
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Fit a clone of the estimator. If this fails, an earlier fit stays as it was.

        Parameters
        ----------
        X, y, sample_weight, groups, X_val, y_val
            As in the estimator's `fit`.

        Returns
        -------
        self
            The fitted meta-estimator.
        """
        if not isinstance(self.estimator, CoevoEstimator):
            raise ValueError(
                "estimator must be a CoevoRBFClassifier or a CoevoRBFRegressor; got "
                f"{self.estimator!r}. Put SurrogateFitness inside a pipeline or search, not "
                "around it. For other evolutionary algorithms there is SurrogateEvaluator."
            )
        estimator, previous = clone(self.estimator), getattr(self, "estimator_", None)
        if estimator.warm_start and previous is not None and type(previous) is type(estimator):
            estimator = copy(previous).set_params(**estimator.get_params(deep=False))
        if self.random_state is not None:
            estimator.set_params(random_state=self.random_state)
        options = self.get_params(deep=False)
        del options["estimator"], options["random_state"]
        metadata = {
            "sample_weight": sample_weight,
            "groups": groups,
            "X_val": X_val,
            "y_val": y_val,
        }
        with lending_callbacks(self, estimator):
            estimator._fit_screened(X, y, metadata, NetworkScreen(**options))
        self.estimator_, self.checks_ = estimator, collect_checks(estimator._run.islands)
        return self

    def predict(self, X: ArrayLike, **params: Any) -> Any:
        """Return ``estimator_.predict(X, **params)``; a regressor takes `return_std`."""
        return self._fitted().predict(X, **params)

    @available_if(_estimator_has("predict_interval"))
    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> np.ndarray:
        """Return ``estimator_.predict_interval(X, coverage)``."""
        return self._fitted().predict_interval(X, coverage)

    @available_if(_estimator_has("predict_gradient"))
    def predict_gradient(self, X: ArrayLike) -> np.ndarray:
        """Return ``estimator_.predict_gradient(X)``."""
        return self._fitted().predict_gradient(X)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return ``estimator_.predict_proba(X)``."""
        return self._fitted().predict_proba(X)

    @available_if(_estimator_has("predict_log_proba"))
    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """Return ``estimator_.predict_log_proba(X)``."""
        return self._fitted().predict_log_proba(X)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return ``estimator_.decision_function(X)``."""
        return self._fitted().decision_function(X)

    def predict_contributions(
        self, X: ArrayLike, background: ArrayLike | None = None
    ) -> np.ndarray:
        """Return ``estimator_.predict_contributions(X, background)``."""
        return self._fitted().predict_contributions(X, background)

    def explain(self, X: ArrayLike, n_top: int = 5) -> Explanation:
        """Return ``estimator_.explain(X, n_top)``."""
        return self._fitted().explain(X, n_top)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return a classifier's accuracy, or a regressor's coefficient of determination."""
        return self._fitted().score(X, y, sample_weight)

    def get_metadata_routing(self) -> Any:
        """Return the metadata requests: those set here, and else those set on the estimator."""
        # BaseEstimator's method gives an object's own requests, without those of its callbacks.
        requests = BaseEstimator.get_metadata_routing(self)
        if isinstance(self.estimator, CoevoEstimator):
            inner = self.estimator._requests()
            for method in ("fit", "predict", "score"):
                own = getattr(requests, method)
                for name, alias in getattr(inner, method).requests.items():
                    if own.requests.get(name) is None:
                        own.add_request(param=name, alias=alias)
        callbacks = callbacks_of(self) + callbacks_of(self.estimator)
        return routing_to_callbacks(self, requests, callbacks)

    def __sklearn_tags__(self) -> Tags:
        if isinstance(self.estimator, BaseEstimator):
            return deepcopy(get_tags(self.estimator))
        return super().__sklearn_tags__()

    def _fitted(self) -> Any:
        if not hasattr(self, "estimator_"):
            raise NotFittedError("This SurrogateFitness is not fitted yet. Call 'fit' first.")
        return self.estimator_
