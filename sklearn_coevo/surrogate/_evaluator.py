"""A surrogate for any evolutionary algorithm whose individuals are vectors."""

import itertools
import traceback
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import ArrayLike

from ._schedule import Phi
from ._screening import Screening, check_individuals


class _Failure:
    """An exception that can come back from another process, with its traceback as a note."""

    def __init__(self, error: Exception) -> None:
        self.error = error

    def __getstate__(self) -> dict[str, Exception]:
        try:
            error = deepcopy(self.error)
        except Exception:  # a failed pickle would break the pool, and with it the other jobs
            error = RuntimeError(f"function raised {self.error!r}")
        error.add_note("".join(traceback.format_exception(self.error)))
        return {"error": error}


def _attempt(
    function: Callable[..., Any], batch: bool, individuals: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray | _Failure]:
    """Return the rows with their values, or with the error: raising would kill other jobs."""
    try:
        answer = function(individuals if batch else individuals[0])
        values = np.ravel(answer)
        if len(values) != len(rows) or any(value is None for value in values):
            raise ValueError(
                f"function must return one number for each individual; with batch={batch} it "
                f"returned {answer!r} for {len(rows)}."
            )
        return rows, values.astype(float)
    except Exception as error:
        return rows, _Failure(error)


class SurrogateEvaluator:
    """Give a whole population values while calling an expensive function on part of it.

    Call the evaluator once a generation. No individual is evaluated twice, and equal individuals
    count as one. If the function raises, so does the call, but every finished evaluation is
    kept and the generation can be tried again.

    Parameters
    ----------
    function : callable
        Takes an individual, an array of shape (d,), and returns a number. NaN counts as the
        worst value, and is reported as infinity (minus infinity if `maximize`).
    batch : bool, default=False
        Whether `function` takes an array of shape (k, d) instead, and returns k numbers.
    maximize : bool, default=False
        Whether larger values are better.
    surrogate, schedule, q1, q2, selection, min_true, trust, n_generations, random_state
        As in `Screening`.
    n_jobs : int, optional
        Parallel true evaluations, through joblib; results do not depend on it. The adaptive
        schedule asks for `min_true` at first, so set that to `n_jobs` to keep all workers busy.

    Attributes
    ----------
    best_x_ : ndarray of shape (d,) or None
        The best individual that was truly evaluated. None until one beats the worst value.
    best_value_ : float
        Its true value.
    n_evaluations_ : int
        True evaluations so far.
    estimated_ : ndarray of bool, of shape (n,)
        Which of the values last returned were estimates.
    history_ : dict of lists
        ``n_true``, ``n_estimated`` and ``rank_correlation`` of each generation; see `Screened`.

    Examples
    --------
    >>> from sklearn_coevo.surrogate import SurrogateEvaluator
    >>> evaluator = SurrogateEvaluator(lambda x: x @ x)
    >>> evaluator([[1, 2], [0, 1], [1, 2]])
    array([5., 1., 5.])
    >>> evaluator.n_evaluations_
    2
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        batch: bool = False,
        maximize: bool = False,
        surrogate: Any = "local",
        schedule: str | Phi = "adaptive",
        q1: float = 1,
        q2: float = 30,
        selection: str = "best",
        min_true: int = 1,
        trust: float = 0.85,
        n_generations: int | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"function must be callable; got {function!r}.")
        self._function, self._batch, self._n_jobs = function, batch, n_jobs
        self._sign = -1.0 if maximize else 1.0
        self._screening = Screening(
            surrogate,
            schedule=schedule,
            q1=q1,
            q2=q2,
            selection=selection,
            min_true=min_true,
            trust=trust,
            n_generations=n_generations,
            random_state=random_state,
        )
        self._losses: dict[bytes, float] = {}  # true values, turned so that less is better
        self.best_x_: np.ndarray | None = None
        self.best_value_ = self._sign * np.inf
        self.estimated_ = np.zeros(0, dtype=bool)
        self.history_: dict[str, list] = {"n_true": [], "n_estimated": [], "rank_correlation": []}

    @property
    def n_evaluations_(self) -> int:
        """True evaluations so far."""
        return len(self._losses)

    def __call__(self, population: ArrayLike) -> np.ndarray:
        """Return the true or estimated value of each individual.

        Parameters
        ----------
        population : array-like of shape (n, d)
            One generation.

        Returns
        -------
        ndarray of shape (n,)
            The values; `estimated_` tells which are estimates.
        """
        X = check_individuals(population) + 0.0  # so that -0.0 and 0.0 have the same bytes
        places: dict[bytes, int] = {}
        place = np.array([places.setdefault(x.tobytes(), len(places)) for x in X])
        first = np.unique(place, return_index=True)[1]
        X, individuals = X[first], np.asarray(population)[first]  # integers stay integers
        result = self._screening(
            X,
            [self._losses.get(key, np.nan) for key in places],
            lambda rows: self._evaluate(X[rows], individuals[rows]),
        )
        self.estimated_ = result.estimated[place]
        for name, column in self.history_.items():
            column.append(getattr(result, name))
        return self._sign * result.values[place]

    def propose(self) -> np.ndarray:
        """Return the individual that the ``"local"`` surrogate expects to be best.

        Add it to the next generation. It is a real vector and knows no bounds.

        Returns
        -------
        ndarray of shape (d,)
            A point near the last generation. It has not been evaluated.
        """
        return self._screening.propose()

    def _evaluate(self, X: np.ndarray, individuals: np.ndarray) -> np.ndarray:
        losses = np.full(len(X), np.nan)
        try:
            self._run_jobs(individuals, losses)
        except BaseException:
            self._screening.learn(X, losses)  # they will come back as known, and not be learned
            raise
        finally:
            for row in np.flatnonzero(~np.isnan(losses)):
                self._losses[X[row].tobytes()] = losses[row]
                if losses[row] < self._sign * self.best_value_:
                    self.best_x_ = individuals[row].copy()
                    self.best_value_ = float(self._sign * losses[row])
        return losses

    def _run_jobs(self, individuals: np.ndarray, losses: np.ndarray) -> None:
        """Fill in `losses` as results arrive, so that an interruption loses none."""
        n, n_workers = len(individuals), effective_n_jobs(self._n_jobs)
        jobs = (
            delayed(_attempt)(self._function, self._batch, individuals[rows], rows)
            for rows in np.array_split(np.arange(n), min(n, n_workers) if self._batch else n)
        )
        failures: list[_Failure] = []
        parallel = Parallel(self._n_jobs, return_as="generator_unordered", batch_size=1)
        for rows, outcome in parallel(itertools.takewhile(lambda _: not failures, jobs)):
            if isinstance(outcome, np.ndarray):
                losses[rows] = np.where(np.isnan(outcome), np.inf, self._sign * outcome)
            else:
                failures.append(outcome)
        if failures:
            raise failures[0].error
