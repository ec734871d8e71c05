"""Choose whom to evaluate in a generation, and estimate the others."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .._checks import check_count, check_flag, check_number, check_option
from ._local import LocalModel
from ._models import Model, NetworkModel, RegressorModel, RidgeModel
from ._schedule import Phi, Schedule

_NAMED: dict[str, type[Model]] = {"local": LocalModel, "ridge": RidgeModel, "mlp": NetworkModel}
_PLAIN_STATE = ("_generation", "_carry", "_n_features", "_best", "_trained", "_checks", "_credit")
_MIN_CHECKS = 4
_MIN_PAIRS = math.comb(_MIN_CHECKS, 2)
# A model's own confidence covers all pairs, and a few wrong ones cost an algorithm less than the
# evaluations that would right them. So it need only reach this power of `trust`.
_LENIENCE = 3
_MOST_CONFIDENCE = 0.95  # so that even a perfect model is checked now and then
_HUGE = 1e100  # a penalty that stands for infinity; its square would soon overflow


class Screened(NamedTuple):
    """One generation as `Screening` left it.

    Attributes
    ----------
    values : ndarray of shape (n,)
        Known, true and estimated values. A true NaN has become infinity, the worst value.
    estimated : ndarray of bool, of shape (n,)
        Which values are estimates.
    n_true, n_estimated : int
        True evaluations and estimates made. Known values count as neither.
    rank_correlation : float
        Kendall's tau between true values and the predictions made before them, over the last
        `window` checks or all of this generation's, whichever is more. Only individuals of one
        generation are compared, so following the run's progress earns nothing. NaN while fewer
        than six such comparisons can be made. Where `stationary` lets the model judge itself, it
        is the tau that the model last expected.
    pairs : ndarray of shape (k, 2)
        This generation's pairs: the true value, then its prediction.
    """

    values: np.ndarray
    estimated: np.ndarray
    n_true: int
    n_estimated: int
    rank_correlation: float
    pairs: np.ndarray


def check_individuals(features: ArrayLike) -> np.ndarray:
    """Return a finite, two-dimensional float array."""
    X = np.asarray(features, dtype=float)
    if X.ndim != 2 or not X.size:
        raise ValueError(f"Individuals must form a non-empty (n, d) array; got {X.shape}.")
    if not np.isfinite(X).all():
        raise ValueError("Individuals must be finite; got NaN or infinity.")
    return X


def make_model(surrogate: Any, seed: int) -> Model:
    if hasattr(surrogate, "fit") and hasattr(surrogate, "predict"):
        return RegressorModel(seed, surrogate)
    name = check_option("surrogate", surrogate, _NAMED, " or a scikit-learn regressor")
    return _NAMED[name](seed)


def kendall_tau(checks: np.ndarray) -> float:
    """Return tau-b over the pairs of checks that were made in one generation."""
    together = checks[:, :1] == checks[:, 0]
    if together.sum() - len(checks) < 2 * _MIN_PAIRS:
        return math.nan
    true, predicted = ((column[:, None] > column) & together for column in checks.T[1:])
    untied = math.sqrt(int(true.sum()) * int(predicted.sum()))
    agreement = int((true & predicted).sum()) - int((true & predicted.T).sum())
    return agreement / untied if untied else math.nan


class Screening:
    """Evaluate part of each generation and estimate the rest; values are minimised.

    This is the core of `SurrogateEvaluator`, for algorithms that describe their individuals by
    features and remember true values themselves. Call it once a generation.

    Parameters
    ----------
    surrogate : {"local", "ridge", "mlp"} or regressor, default="local"
        ``"local"`` is a Gaussian process on a quadratic trend, fitted near the population. It
        notices noise and penalties. ``"ridge"`` is linear and the cheapest. ``"mlp"`` is the
        published network, trained incrementally. A scikit-learn regressor is cloned and
        trained by ``partial_fit``, or else refitted on the last 1000 true evaluations.
    schedule : {"adaptive", "linear"} or callable, default="adaptive"
        ``"adaptive"`` evaluates in growing batches until `trust` allows it to
        stop, and keeps every estimate worse than the best true value. ``"linear"`` is the
        published schedule. A callable ``phi(generation)`` returns the number of true
        evaluations; generations count from 1, and fractions are carried over.
    q1 : int or float, default=1
        The last generation that a named schedule evaluates in full. A float is a fraction of
        `n_generations`.
    q2 : int or float, default=30
        The generation, or fraction, at which ``"linear"`` reaches no true evaluations.
    selection : {"best", "random"}, default="best"
        Evaluate the individuals predicted best, or random ones as published. ``"local"`` gives
        uncertain ones the benefit of the doubt.
    min_true : int, default=1
        The fewest true evaluations in a generation, and in a batch of ``"adaptive"``.
    trust : float, default=0.85
        The rank correlation at which ``"adaptive"`` is content with one batch. Below it, the
        share ``1 - tau / trust`` of the new individuals is evaluated: all of them at tau <= 0.
    window : int, default=15
        How many of the latest checked predictions the rank correlation covers.
    stationary : bool, default=False
        Whether the features alone decide a value, apart from noise. If so, ``"local"`` knows its
        own errors, and ``"adaptive"`` stops once the tau that it expects reaches ``trust ** 3``.
        With ``min_true=0``, generations without a known value are then estimated whole, for as long
        as the product of their taus reaches that. Leave it off if values drift during a run.
    n_generations : int, optional
        The length of the run. Needed only for fractions.
    random_state : int or numpy.random.Generator, optional
        Fixes the random choices and the surrogate's training.
    """

    def __init__(
        self,
        surrogate: Any = "local",
        *,
        schedule: str | Phi = "adaptive",
        q1: float = 1,
        q2: float = 30,
        selection: str = "best",
        min_true: int = 1,
        trust: float = 0.85,
        window: int = 15,
        stationary: bool = False,
        n_generations: int | None = None,
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        if n_generations is not None:
            check_count("n_generations", n_generations)
        self._schedule = Schedule(schedule, q1, q2, n_generations)
        self._adaptive = schedule == "adaptive"
        self._selection = check_option("selection", selection, ("best", "random"))
        self._min_true = check_count("min_true", min_true, minimum=0)
        self._trust = check_number("trust", trust, 0, 1, "(]")
        self._window = check_count("window", window, minimum=_MIN_CHECKS)
        self._stationary = check_flag("stationary", stationary)
        # A stream of its own leaves the caller's generator alone from here on.
        seeds = np.random.default_rng(random_state).integers(2**31, size=2).tolist()
        self._rng = np.random.default_rng(seeds[0])
        self._surrogate = surrogate
        self._model = make_model(surrogate, seeds[1])
        self._generation = 0
        self._carry = 0.0
        self._n_features: int | None = None
        self._best = math.inf
        self._trained = False
        self._checks = np.empty((0, 3))  # generation, true value, prediction
        self._credit = 1.0  # the product of the confidences since the last true evaluation

    def __call__(
        self,
        features: ArrayLike,
        known: ArrayLike | None,
        evaluate: Callable[[np.ndarray], ArrayLike],
    ) -> Screened:
        """Give every individual of one generation a value.

        Parameters
        ----------
        features : array-like of shape (n, d)
            Finite numbers that describe the individuals.
        known : array-like of shape (n,) or None
            True values from earlier calls, NaN where there is none. They are passed through,
            and not learned again.
        evaluate : callable
            Takes an array of row indices and returns their true values. It may be called
            several times, never twice for a row. If it raises, the generation does not count.

        Returns
        -------
        Screened
            The values, which of them are estimates, and a record of the generation.
        """
        X = self._check_features(features)
        values = np.full(len(X), np.nan) if known is None else np.array(known, dtype=float)
        if values.shape != (len(X),):
            raise ValueError(f"known must have shape ({len(X)},); got {values.shape}.")
        pending = np.flatnonzero(np.isnan(values))
        n_new = len(pending)
        count, carry = self._schedule.count(self._generation + 1, len(X), self._carry)
        count = max(count, self._min_true)
        self._model.focus(X)
        self._expected: float | None = None  # the model's latest confidence in this generation

        pairs = np.empty((0, 2))
        if self._adaptive and not count:
            # No estimate may beat the best true value, so only an evaluation can oust a survivor.
            count = 1 if n_new < len(X) else self._next_batch(X, pending, pairs, n_new)
        while len(pending) and (count or not self._trained):
            predictions = self._model.predict(X[pending]) if self._trained else None
            if self._adaptive and predictions is not None and not np.ptp(predictions):
                count = len(pending)  # nothing tells them apart
            chosen = self._choose(X[pending], count or len(pending), predictions)
            rows, pending = pending[chosen], np.delete(pending, chosen)
            values[rows] = self._true_values(evaluate, rows)
            self.learn(X[rows], values[rows])
            if predictions is not None:
                pairs = np.vstack([pairs, np.column_stack([values[rows], predictions[chosen]])])
            count = self._next_batch(X, pending, pairs, n_new) if self._adaptive else 0

        estimated = np.isnan(values)
        if len(pending):
            values[pending] = self._model.predict(X[pending])
            if self._adaptive:
                self._keep_behind_best(values, estimated)
        self._checks = self._latest_checks(pairs)
        self._generation, self._carry = self._generation + 1, carry
        tau = kendall_tau(self._checks) if self._expected is None else self._expected
        return Screened(values, estimated, n_new - len(pending), len(pending), tau, pairs)

    def learn(self, features: np.ndarray, values: np.ndarray) -> None:
        """Train on true evaluations that were made outside a call.

        Parameters
        ----------
        features : ndarray of shape (n, d)
            The individuals.
        values : ndarray of shape (n,)
            Their true values. NaN is skipped, and values of 1e100 or more are failures.
        """
        usable, failed = np.abs(values) < _HUGE, values >= _HUGE
        if failed.any():
            self._model.learn_failures(features[failed])
        if usable.any():
            self._model.learn(features[usable], values[usable])
            self._best = min(self._best, float(values[usable].min()))
            self._trained, self._credit = True, 1.0

    def restart(self, features: np.ndarray, values: np.ndarray) -> None:
        """Train a new surrogate, when the features change. The schedule goes on where it was.

        Parameters
        ----------
        features, values : ndarray
            The true evaluations so far, as in `learn`, with any number of features.
        """
        self._model = make_model(self._surrogate, self._model.seed)
        self._n_features, self._trained = features.shape[1], False
        self.learn(features, values)

    def propose(self, free: ArrayLike = True) -> np.ndarray:
        """Return the features at which the ``"local"`` surrogate expects the best value.

        Parameters
        ----------
        free : array-like of bool, of shape (d,), default=True
            The features that may differ from those of the best individual nearby.

        Returns
        -------
        ndarray of shape (d,)
            A point near the last generation. It has not been evaluated.
        """
        if not isinstance(self._model, LocalModel):
            raise ValueError("Only surrogate='local' can propose an individual.")
        if not self._generation:
            raise ValueError("Evaluate a generation before asking for a proposal.")
        if not self._trained:
            return self._model.center.copy()
        return self._model.minimum(np.broadcast_to(free, self._model.center.shape))

    def get_state(self) -> dict[str, Any]:
        """Return a copy of all that the run has changed.

        Returns
        -------
        dict
            Arrays and built-in types only, apart from a regressor that the user gave.
        """
        state = {name: getattr(self, name) for name in _PLAIN_STATE}
        return deepcopy(state | {"rng": self._rng.bit_generator.state, "model": vars(self._model)})

    def set_state(self, state: dict[str, Any]) -> Self:
        """Continue exactly where another instance with the same surrogate stopped.

        Parameters
        ----------
        state : dict
            The result of `get_state`.

        Returns
        -------
        Screening
            This instance.
        """
        state = deepcopy(state)
        for name in _PLAIN_STATE:
            setattr(self, name, state[name])
        self._rng.bit_generator.state = state["rng"]
        self._model.__dict__ = state["model"]
        return self

    def _check_features(self, features: ArrayLike) -> np.ndarray:
        X = check_individuals(features)
        if self._n_features not in (None, X.shape[1]):
            raise ValueError(
                f"Individuals have {X.shape[1]} features, but earlier ones had {self._n_features}."
            )
        self._n_features = X.shape[1]
        return X

    @staticmethod
    def _true_values(evaluate: Callable[[np.ndarray], ArrayLike], rows: np.ndarray) -> np.ndarray:
        values = np.asarray(evaluate(rows), dtype=float)
        if values.shape != rows.shape:
            raise ValueError(f"evaluate must return {len(rows)} values; got shape {values.shape}.")
        return np.where(np.isnan(values), np.inf, values)

    def _choose(self, X: np.ndarray, count: int, predictions: np.ndarray | None) -> np.ndarray:
        n = len(X)
        if count >= n:
            return np.arange(n)
        if predictions is None or self._selection == "random":
            return self._rng.choice(n, count, replace=False)
        return np.argsort(self._model.acquisition(X, predictions), kind="stable")[:count]

    def _latest_checks(self, pairs: np.ndarray) -> np.ndarray:
        checks = np.column_stack([np.full(len(pairs), self._generation), pairs])
        return np.vstack([self._checks, checks])[-max(self._window, len(pairs)) :]

    def _next_batch(self, X: np.ndarray, pending: np.ndarray, pairs: np.ndarray, n_new: int) -> int:
        """Return how many more ``"adaptive"`` evaluates before it asks again."""
        n_done = n_new - len(pending)
        batch = max(math.ceil(n_done / 2), self._min_true, 1)
        if not len(pending) or not self._trained:
            return batch
        confidence = self._model.confidence(X, pending) if self._stationary else None
        if confidence is None:
            tau = kendall_tau(self._latest_checks(pairs))
            content = n_done > 0 and n_done >= n_new * (1 - tau / self._trust)  # false for NaN
        else:
            self._expected = confidence
            credit = self._credit * min(confidence, _MOST_CONFIDENCE)
            content = credit >= self._trust**_LENIENCE
            if content:
                self._credit = credit
        return 0 if content else batch

    def _keep_behind_best(self, values: np.ndarray, estimated: np.ndarray) -> None:
        """Move estimates that beat the best true value to just behind it, in their order.

        Otherwise an elitist algorithm would keep a lucky guess for ever.
        """
        lucky = np.flatnonzero(estimated & (values <= self._best))
        if len(lucky):
            behind = values[(values > self._best) & (values < _HUGE)]
            room = behind.min() - self._best if len(behind) else self._best - values[lucky].min()
            step = max(room / (len(lucky) + 1), 2 * abs(np.spacing(self._best)))
            order = lucky[np.argsort(values[lucky], kind="stable")]
            values[order] = self._best + step * np.arange(1, len(lucky) + 1)
